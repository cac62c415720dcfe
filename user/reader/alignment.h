/* SPDX-License-Identifier: MIT */
/* The files of a trace, opened, put on one clock, and named so that boards stay apart. */
#ifndef READER_ALIGNMENT_H
#define READER_ALIGNMENT_H

#include "reader/reader.h"
#include "store/trace_merge.h"

/* Of boards and files together. The slices of one recording count once. */
#define ALIGNMENT_MAX 256

struct alignment {
	size_t count;
	struct merge_part parts[ALIGNMENT_MAX];
	const struct reader_entry *entries[ALIGNMENT_MAX]; /* the first of each part */
	char *labels[ALIGNMENT_MAX];
	struct trace_info doubts; /* only its remarks */
};

/* A part's foreign spans have its index plus one for their thread. */
int alignment_open(struct alignment *alignment, const struct stagetrace_trace *trace,
		   struct error *error);

/* The parts' traces are the caller's to close. */
void alignment_release(struct alignment *alignment);

#endif
