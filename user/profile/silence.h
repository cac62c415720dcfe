/* SPDX-License-Identifier: MIT */
/*
 * The times in which a stream gave no frame in a stage, though it was meant to. A pause, a seek,
 * the end of the stream and a loss of events each end a silence, and start none.
 */
#ifndef PROFILE_SILENCE_H
#define PROFILE_SILENCE_H

#include "profile/flow_state.h"

struct profile;
struct stream_row;

/*
 * The slow path for a completed frame, after flow_state_add_frame() has returned false. It records
 * the silence that the frame ends, if there is one. Returns 0 or -ENOMEM.
 */
int silence_end(struct profile *profile, struct stream_row *stream_row, const struct event *end,
		int64_t held_since);

/* Take an EVENT_FACT, an EVENT_CLOSE or an EVENT_GAP. Gives 0 or -ENOMEM. */
int silences_take(struct profile *profile, const struct event *event);

/* Drop the silences of forgotten streams, since their ids may be used again. */
void silences_forget(struct profile *profile);

/*
 * Whether the stream row has ever had or expected a frame. It is false for a stream row that only
 * names where a frame was made, as a muxer's own stream does.
 */
bool stream_row_gives_frames(const struct stream_row *stream_row);

/* The silence that @stream_row is in at @now. False if it is in none. */
bool silence_so_far(const struct profile *profile, const struct stream_row *stream_row, int64_t now,
		    struct silence *silence);

#endif
