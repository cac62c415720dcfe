/* SPDX-License-Identifier: MIT */
/* The members of a trace, opened, put on one clock, and named so that boards stay apart. */
#ifndef READER_LINEUP_H
#define READER_LINEUP_H

#include "reader/reader.h"
#include "store/trace_merge.h"

/* Of boards and files together. The slices of one recording count once. */
#define LINEUP_MAX 256

struct lineup {
	size_t count;
	struct merge_part parts[LINEUP_MAX];
	const struct reader_entry *entries[LINEUP_MAX]; /* the first of each part */
	char *labels[LINEUP_MAX];
	struct trace_info doubts; /* only its remarks */
};

/* A part's foreign spans have its index plus one for their thread. */
int lineup_open(struct lineup *lineup, const struct stagetrace_trace *trace, struct error *error);

/* The parts' traces are the caller's to close. */
void lineup_release(struct lineup *lineup);

#endif
