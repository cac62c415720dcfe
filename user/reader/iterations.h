/* SPDX-License-Identifier: MIT */
/*
 * Finds the iterations of a trace, such as the steps of a training loop. Failures leave their
 * message in the trace.
 */
#ifndef READER_ITERATIONS_H
#define READER_ITERATIONS_H

#include "analysis/steps.h"
#include "reader/reader.h"

#define ITERATIONS_DEFAULT_STEP "OVERALL"

/*
 * Fill @steps from the selected pipelines, over the whole trace. The caller has set @steps->points,
 * and it is a failure if one of those patterns matches no span. The caller releases @steps in any
 * case. *@start gets the start of the trace.
 */
int iterations_find(struct stagetrace_trace *trace, struct steps *steps, int64_t *start);

/* The window of the selected iterations. */
int iterations_window(struct stagetrace_trace *trace, struct window *window);

#endif
