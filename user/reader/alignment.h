/* SPDX-License-Identifier: MIT */
/* The files of a trace, opened, put on one clock, and named so that boards stay apart. */
#ifndef READER_ALIGNMENT_H
#define READER_ALIGNMENT_H

#include "reader/reader.h"
#include "store/trace_merge.h"

/* The most parts in a merge, and the most origins. The slices of one recording count as one. */
#define ALIGNMENT_MAX 256

struct alignment {
	size_t count;
	struct merge_part parts[ALIGNMENT_MAX];
	const struct reader_entry *entries[ALIGNMENT_MAX]; /* the first of each part */
	char *labels[ALIGNMENT_MAX];
	struct trace_info warnings; /* only its remarks are used: warnings about the clocks */
};

/*
 * Open the files of @trace. Spans from another producer's JSON get the index of their part, plus
 * one, as their thread id.
 */
int alignment_open(struct alignment *alignment, const struct stagetrace_trace *trace,
		   struct error *error);

/* The parts' traces are the caller's to close. */
/*
 * Give @take each stretch of a recording that the parts hold, with its shift to the common clock.
 * Those that the user has moved are left out, since they are meant to be other traces.
 */
void alignment_list_pieces(const struct alignment *alignment,
			   void (*take)(void *context, struct trace_piece piece), void *context);

void alignment_release(struct alignment *alignment);

#endif
