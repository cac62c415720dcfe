/* SPDX-License-Identifier: MIT */
/* Following one stall from its output to where the chain of waits ends. */
#ifndef ANALYSIS_STALL_TRACE_H
#define ANALYSIS_STALL_TRACE_H

#include "profile/graph.h"

#define TRACE_MAX_STAGES 256
#define STALL_WITHOUT_PERIOD (2 * NS_PER_S)

enum stall_cause {
	STALL_NONE, /* frames arrive, and a stage keeps or discards them as it is meant to */
	STALL_UNKNOWN,
	STALL_KEPT, /* frames pile up in a stage whose threads are idle, for no reason that shows */
	STALL_HUNG,
	STALL_NO_CPU, /* the stage was at work, and would have been in time with a CPU to itself */
	STALL_STARVED,
	STALL_DEADLOCK,
	STALL_PREROLL,
	STALL_KEYFRAME,
	STALL_PROBING,
};

/* The evidence that is collected once from a profile, and used to follow each of its stalls. */
struct stall_facts {
	const struct profile *profile;
	const struct graph *graph;
	struct silence *silences; /* the past ones and the present ones */
	size_t silence_count, silence_capacity;
	struct stuck_span *stuck_spans;
	size_t stuck_span_count, stuck_span_capacity;
};

struct stall_trace {
	enum stall_cause cause;
	uint32_t culprit;
	uint32_t stages[TRACE_MAX_STAGES]; /* from the output on */
	size_t length;
	size_t circle; /* for a deadlock, the index in @stages at which the circle starts */
	struct stuck_span
		/* The thread that is stuck in the culprit; its @thread is zero if none is known. */
		stuck_span;
	bool via_preroll;
	bool is_presumed; /* it has passed a lock whose holder is not known for certain */
};

/* Gives 0 or -ENOMEM. */
int stall_trace(struct stall_trace *trace, const struct stall_facts *facts,
		const struct silence *silence);

/* Whether the span is a wait that only another thread can end. */
bool stuck_span_is_for_thread(const struct stuck_span *stuck_span);

#endif
