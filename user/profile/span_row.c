// SPDX-License-Identifier: MIT
#include "profile/span_row.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/stream_row.h"

#define FEW_LENGTHS 128

struct span_row *span_row_copy(const struct span_row *row)
{
	struct span_row *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = *row;
	copy->pieces = NULL;
	copy->piece_capacity = 0;
	if (array_reserve(copy->pieces, copy->piece_capacity, row->piece_count)) {
		free(copy);
		return NULL;
	}
	if (row->piece_count)
		memcpy(copy->pieces, row->pieces, row->piece_count * sizeof(*row->pieces));
	return copy;
}

int span_row_complete(struct span_row *row, int64_t begin, int64_t end)
{
	if (row->completed++)
		row->longest_gap = MAX(row->longest_gap, end - row->last_end);
	else
		row->first_end = row->last_end = end;
	row->last_end = MAX(row->last_end, end);
	if (begin == INT64_MAX)
		return 0;
	row->timed++;
	for (; row->piece_count && row->pieces[row->piece_count - 1].to >= begin;
	     row->piece_count--) {
		const struct window *piece = &row->pieces[row->piece_count - 1];

		row->busy -= piece->to - piece->from;
		begin = MIN(begin, piece->from);
	}
	row->busy += end - begin;
	if (!row->open) {
		row->piece_count = 0;
		return 0;
	}
	if (array_reserve(row->pieces, row->piece_capacity, row->piece_count + 1))
		return -ENOMEM;
	row->pieces[row->piece_count++] = (struct window){ begin, end };
	return 0;
}

static int tally_add_length(struct tally *tally, int64_t length)
{
	tally_add_latency(tally, 0, length);
	return histogram_add(&tally->latencies, length);
}

int span_lengths_sum(const struct span_lengths *lengths, uint64_t count, struct tally *into)
{
	int err = lengths->many ? tally_merge(into, lengths->many) : 0;

	for (uint64_t i = 0; !lengths->many && i < count && !err; i++)
		err = tally_add_length(into, lengths->few[i]);
	return err;
}

static int lengths_gather(struct span_lengths *lengths)
{
	struct tally *many = malloc(sizeof(*many));
	int err;

	if (!many)
		return -ENOMEM;
	*many = TALLY_EMPTY;
	err = span_lengths_sum(lengths, FEW_LENGTHS, many);
	free(lengths->few);
	*lengths = (struct span_lengths){ .many = many };
	return err;
}

int span_lengths_add(struct span_lengths *lengths, uint64_t count, int64_t length)
{
	if (count == FEW_LENGTHS && lengths_gather(lengths))
		return -ENOMEM;
	if (lengths->many)
		return tally_add_length(lengths->many, length);
	if (array_reserve(lengths->few, lengths->capacity, count + 1))
		return -ENOMEM;
	lengths->few[count] = length;
	return 0;
}

void span_row_figures(const struct span_row *row, struct tally *lengths, double extent,
		      struct figures *figures)
{
	double busy = (double)row->busy;

	lengths->fates[FRAME_COMPLETED] = row->completed;
	lengths->fates[FRAME_ONGOING] = row->ongoing;
	lengths->unmatched = row->completed - row->timed;
	tally_figures(lengths, &(struct ends){ 0 }, figures);
	figures->own_time = row->own / NS_PER_MS;
	figures->total_time = row->total / NS_PER_MS;
	figures->capacity_fps = busy > 0 ? (double)row->timed * NS_PER_S / busy : NAN;
	/*
	 * Utilization is measured against the whole trace. Against the time from its own first call
	 * to its last, a span that ran once would show 100%.
	 */
	figures->utilization = row->timed && extent > 0 ? fmin(busy / extent, 1) : NAN;
	if (row->completed > 1)
		figures->longest_stall = (double)row->longest_gap / NS_PER_MS;
	if (row->last_end > row->first_end)
		figures->fps = (double)(row->completed - 1) * NS_PER_S /
			       (double)(row->last_end - row->first_end);
}

void span_row_release(struct span_row *row)
{
	free(row->pieces);
}

void span_lengths_release(struct span_lengths *lengths)
{
	if (lengths->many)
		histogram_release(&lengths->many->latencies);
	free(lengths->many);
	free(lengths->few);
}
