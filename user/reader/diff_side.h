/* SPDX-License-Identifier: MIT */
/* Reads one of the two traces that `stagetrace diff` compares. */
#ifndef READER_DIFF_SIDE_H
#define READER_DIFF_SIDE_H

#include "profile/series.h"
#include "reader/query.h"

struct diff_side {
	struct query *query;
	struct series series;
	struct summary summary;
};

/* @side is all zeroes. A failure leaves its message in @trace. diff_side_release() follows in any
 * case. */
int diff_side_read(struct diff_side *side, struct stagetrace_trace *trace);
void diff_side_release(struct diff_side *side);

#endif
