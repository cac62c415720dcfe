/* SPDX-License-Identifier: MIT */
/* Reading the counts and the open frames of a running profile, far more cheaply than a summary. */
#ifndef PROFILE_PEEK_H
#define PROFILE_PEEK_H

#include "profile/profile.h"

#define ROW_TOTALS (5 + 2 * CAUSE_COUNT)

struct row_counts {
	uint32_t stage, stream;
	uint64_t ongoing;
	union {
		struct {
			uint64_t completed;
			uint64_t dropped; /* with the late ones, so that it does not go down */
			uint64_t late, unknown, repeated;
			struct loss losses[CAUSE_COUNT]; /* no frames for CAUSE_UNKNOWN */
		};
		uint64_t totals[ROW_TOTALS];
	};
};

_Static_assert(offsetof(struct row_counts, losses[CAUSE_COUNT - 1].packets) ==
		       offsetof(struct row_counts, totals[ROW_TOTALS - 1]),
	       "the totals are the counts before them");

typedef void row_handler(void *context, const struct row_counts *row);

/* Without @open, the frames that are open are in neither @unknown nor @ongoing. That is faster. */
void peek_rows(const struct profile *profile, bool open, row_handler *handler, void *context);

/* The rows of one stream, without their open frames. */
void peek_stream(const struct profile *profile, uint32_t stream, row_handler *handler,
		 void *context);

/* The stage's busy time so far, in ns. */
double peek_busy(const struct profile *profile, uint32_t stage);

/* An EVENT_OPEN, marked EVENT_CARRIED, for each row that expects frames now. Gives their number. */
size_t peek_expected(const struct profile *profile, struct event *opens, size_t room);

/*
 * The begins of the ongoing frames, in time order and marked EVENT_CARRIED. Of more than @room,
 * each row keeps its newest. Gives their number.
 */
size_t peek_open_frames(const struct profile *profile, struct event *begins, size_t room);

#endif
