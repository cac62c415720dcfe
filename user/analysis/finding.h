/* SPDX-License-Identifier: MIT */
/* A finding: one explanation of why a pipeline froze, fell behind or lost frames. */
#ifndef ANALYSIS_FINDING_H
#define ANALYSIS_FINDING_H

#include "lineage/visit.h"
#include "model/names.h"
#include "profile/summary.h"

#define FINDINGS_MAX 256
#define FINDING_MAX_CHAIN 24
#define FINDING_NO_STAGE UINT32_MAX

enum finding_kind {
	FINDING_STALL,
	FINDING_BOTTLENECK,
	FINDING_WASTE,
	FINDING_DROPS,
	FINDING_LATENCY,
	FINDING_STREAM,
	FINDING_PACED,
	FINDING_HEALTHY,
	FINDING_UNKNOWN,
};

/* The stage that a finding is about. The strings are borrowed from the trace's names. */
struct finding_place {
	uint32_t stage; /* or FINDING_NO_STAGE, and then the names are NULL */
	const char *pipeline, *module;
};

struct finding {
	enum finding_kind kind;
	const char *cause; /* as in the JSON, or NULL */
	struct finding_place place;
	const char *stream; /* NULL unless one is to blame */
	double weight; /* its harm, from 0 to 1: the fraction of the time or of the frames */
	bool is_minor; /* it only compares streams, which may differ for good reasons */
	bool explained; /* another finding explains it, so findings_prune() removes it */
	bool awaits_turn; /* a stall that may be only a wait for busy threads, or for a CPU */
	/* A stall that is only a slow stage, which a bottleneck there describes better. */
	bool is_slowness;
	bool names_bin; /* its text says which bin the stage is in */
	int64_t from, to; /* ns, on the events' clock */
	/* The stages that wait for one another, up to the culprit. */
	struct finding_place chain[FINDING_MAX_CHAIN];
	size_t chain_length;
	size_t like; /* the index of the first that says the same of another camera, or its own */
	/*
	 * For a bottleneck: the rate once it is fixed, or zero if that is not known, and the module
	 * that would then be the bottleneck.
	 */
	struct {
		double fps;
		const char *bottleneck;
	} gain;
	char text[1400], advice[400]; /* sentences, which may quote names */
};

/* Whether it tells of something wrong. */
static inline bool finding_is_fault(const struct finding *finding)
{
	return finding->kind != FINDING_PACED && finding->kind != FINDING_HEALTHY &&
	       finding->kind != FINDING_UNKNOWN;
}

/* The name of @kind, as the JSON report has it. */
const char *finding_kind_name(enum finding_kind kind);

struct finding_place finding_place(const struct names *names, uint32_t stage);

/*
 * Append a finding of @kind at @stage to summary->findings. The next call may move the array, so do
 * not keep the pointer. Returns NULL when out of memory.
 */
struct finding *finding_add(struct summary *summary, enum finding_kind kind, const char *cause,
			    const struct names *names, uint32_t stage);

/* When it held, in ns after @start, and within @covered, which counts from @start too. */
struct window finding_window(const struct finding *finding, int64_t start, struct window covered);

/*
 * Add a stage to the end of the chain, unless its module is already the last one there. If the
 * chain is full, the new stage replaces the last.
 */
void finding_chain(struct finding *finding, const struct names *names, uint32_t stage);

/* Append to the text or the advice, as far as there is room. */
void finding_say(struct finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void finding_advise(struct finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
