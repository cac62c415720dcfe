/* SPDX-License-Identifier: MIT */
/* The iterations of a training or inference loop, by the rules in docs/traces.md. */
#ifndef ANALYSIS_STEPS_H
#define ANALYSIS_STEPS_H

#include "profile/profile.h"

/* Patterns for `module`, `process` or `module/process`. All but the first may be NULL. */
struct step_points {
	const char *step, *fp, *bp, *reduce;
};

enum step_role {
	ROLE_STEP,
	ROLE_FP,
	ROLE_BP,
	ROLE_REDUCE,
	ROLE_COUNT,
};

enum step_figure {
	STEP_ITERATION_TIME,
	STEP_FP_TO_BP,
	STEP_REFRESH,
	STEP_DATA_WAIT,
	STEP_REDUCE,
	STEP_FIGURE_COUNT,
};

struct step {
	const char *pipeline; /* one pointer for all steps of a pipeline */
	uint64_t iteration;
	int64_t since, begin, end; /* @since is the previous step's end, or else @begin */
	double figures[STEP_FIGURE_COUNT]; /* ms, or NAN */
};

struct step_span {
	int64_t time; /* the one by which its role sorts it */
	int64_t begin;
	uint32_t pipeline; /* until steps_finish(), the stage */
};

/* To initialize, set @names and @points and zero the rest. */
struct steps {
	const struct names *names;
	struct step_points points;

	struct step *list; /* after steps_finish(): by pipeline, then in order */
	size_t count;
	bool by_module; /* the processes of some foreign trace each count as a pipeline */
	bool overlap; /* some step began before the previous one ended */

	struct step_spans {
		struct step_span *spans;
		size_t count, capacity;
		bool shared; /* by the steps of all pipelines */
	} roles[ROLE_COUNT];
	struct step_stage {
		uint8_t roles;
		uint32_t pipeline;
	} * stages;
	size_t stage_count, stage_capacity;
	struct names pipelines; /* their names, held as streams */
	int status;
};

/* A visit_observer.see. */
void steps_see(void *steps, const struct visit *frame);

/* Gives 0 or -ENOMEM. */
int steps_finish(struct steps *steps);
void steps_release(struct steps *steps);

#endif
