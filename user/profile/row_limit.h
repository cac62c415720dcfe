/* SPDX-License-Identifier: MIT */
/*
 * A filter in front of a profile that limits the number of its rows, which are pairs of a stage and
 * a stream. When closed streams have too many rows, the oldest of them get an EVENT_FORGET. When
 * open streams do, the events that would need a new row go to NAMES_OTHER_STREAMS. Either way each
 * frame is still counted.
 */
#ifndef PROFILE_ROW_LIMIT_H
#define PROFILE_ROW_LIMIT_H

#include "model/names.h"

/*
 * Rows that were made before the counting started are not counted, so a profile may hold up to
 * twice this number.
 */
#define ROW_LIMIT_MAX 120000

/* Fill in the first group; the rest starts as zeroes. */
struct row_limit {
	const struct names *names;
	struct event_sink sink;
	uint32_t other; /* the id of NAMES_OTHER_STREAMS */
	size_t max_rows, max_closed_rows;

	struct table rows; /* by stage and stream */
	size_t closed_rows;
	/* The ids below these may have rows that are not in @rows. */
	size_t uncounted_stages, uncounted_streams;
	uint64_t closes;
	struct limited_stream *streams;
	size_t stream_capacity;
};

/* An event_sink.write. Fails like the sink, or with -ENOMEM. */
int row_limit_write(void *limit, const struct event *events, size_t count);

/* Add the streams that may have rows. */
void row_limit_mark_streams(const struct row_limit *limit, struct stream_set *used);

void row_limit_release(struct row_limit *limit);

#endif
