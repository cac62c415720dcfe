/* SPDX-License-Identifier: MIT */
/* The steps of a trace. Failures leave their message in the trace. */
#ifndef READER_ITERATIONS_H
#define READER_ITERATIONS_H

#include "analysis/steps.h"
#include "reader/reader.h"

#define ITERATIONS_DEFAULT_STEP "OVERALL"

/*
 * Fill @steps, which has its points, from the whole of the selected pipelines. It fails if a point
 * matches nothing. The caller releases @steps in any case. *@start gets the start of the trace.
 */
int iterations_find(struct stagetrace_trace *trace, struct steps *steps, int64_t *start);

/* The window of the selected iterations. */
int iterations_window(struct stagetrace_trace *trace, struct window *window);

#endif
