/* SPDX-License-Identifier: MIT */
/*
 * The source of EVENT_SAMPLE. Its samples have no stage yet: see lineage/sample_placer.h.
 *
 *	perf_sampler, timer_sampler	capture threads that run
 *	thread_watch			captures threads that wait
 *	python_stack			adds Python's functions to a capture
 *	collector			the thread that does the above
 *	unwinder, stack_naming		turn captures into named stacks, in the recorder's pass
 */
#ifndef SOURCE_STACKS_STACK_SOURCE_H
#define SOURCE_STACKS_STACK_SOURCE_H

#include <errno.h>

#include "base/memory_budget.h"
#include "source/sample/sample_source.h"

/* A prime, so that the samples do not fall in step with a frame rate. */
#define STACKS_DEFAULT_RATE "199"
#define STACKS_MAX_RATE 10000

struct stack_settings {
	int64_t rate;
	bool can_preload; /* the processes are yet to be launched, with the preloaded library */
	struct memory_budget *budget;
	struct process_lister processes;
	/* Whether @thread has had a frame of its own. It gets the context of @processes. */
	bool (*has_frames)(void *context, uint32_t thread);
	note_handler *note;
};

#if WITH_STACKS

/* Sampling begins with the first read. */
int stack_source_open(struct source **source, struct names *names,
		      const struct stack_settings *settings, struct error *error);

/* NAME=VALUE for the environment of the command, or NULL. */
const char *stack_source_variable(const struct source *source);

/* For `doctor`. Gives 0 if perf events work here, and in any case describes that in @detail. */
int stack_source_check(struct error *detail);

#else

static inline int stack_source_check(struct error *detail)
{
	return error_set(detail, -EOPNOTSUPP,
			 "this build has no --stacks: install libdw-dev, and build it again");
}

static inline int stack_source_open(struct source **source, struct names *names,
				    const struct stack_settings *settings, struct error *error)
{
	return stack_source_check(error);
}

static inline const char *stack_source_variable(const struct source *source)
{
	return NULL;
}

#endif

#endif
