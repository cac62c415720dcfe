/* SPDX-License-Identifier: MIT */
/* What nested_spans.c sums up for a span's name, in all threads or in those of one name. */
#ifndef PROFILE_SPAN_ROW_H
#define PROFILE_SPAN_ROW_H

#include "lineage/visit.h"
#include "profile/summary.h"

struct tally;

/* All zeroes is an empty one. Times are ns. */
struct span_row {
	uint64_t completed, timed, ongoing;
	int64_t first_end, last_end, longest_gap;
	double own, total;
	/* The union of the spans, and those of its pieces that an open span may yet reach into. */
	int64_t busy;
	struct window *pieces;
	size_t piece_count, piece_capacity;
	size_t open;
};

/* The lengths of a row's spans. While they are few, they take less room than their histogram. */
struct span_lengths {
	int64_t *few;
	size_t capacity;
	struct tally *many; /* replaces @few once there are too many; NULL until then */
};

/* NULL when out of memory. */
struct span_row *span_row_copy(const struct span_row *row);

/* A span that began at @begin, or INT64_MAX if that is unknown, has ended. Gives 0 or -ENOMEM. */
int span_row_complete(struct span_row *row, int64_t begin, int64_t end);

/* @count is the number of lengths in @lengths so far. Both return 0 or -ENOMEM. */
int span_lengths_add(struct span_lengths *lengths, uint64_t count, int64_t length);
int span_lengths_sum(const struct span_lengths *lengths, uint64_t count, struct tally *into);

/*
 * @lengths is the sum of the row's span_lengths, and @extent is the time that the profile covers.
 */
void span_row_figures(const struct span_row *row, struct tally *lengths, double extent,
		      struct figures *figures);

void span_row_release(struct span_row *row);
void span_lengths_release(struct span_lengths *lengths);

#endif
