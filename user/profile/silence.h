/* SPDX-License-Identifier: MIT */
/*
 * The times in which a stream gave no frame in a stage, though it was meant to. A pause, a seek,
 * the end of the stream and a loss of events each end a silence, and start none.
 */
#ifndef PROFILE_SILENCE_H
#define PROFILE_SILENCE_H

#include "profile/pulse.h"

struct profile;
struct lane;

/* Gives 0 or -ENOMEM. */
int silence_end(struct profile *profile, struct lane *lane, const struct event *end,
		int64_t held_since);

/* Take an EVENT_FACT, an EVENT_CLOSE or an EVENT_GAP. Gives 0 or -ENOMEM. */
int silences_take(struct profile *profile, const struct event *event);

/* Drop those of lanes that have been forgotten, since their streams' ids may be used again. */
void silences_forget(struct profile *profile);

/*
 * Whether the lane has ever had or expected a frame. It is false for a lane that only names where a
 * frame was made, as a muxer's own stream does.
 */
bool lane_gives_frames(const struct lane *lane);

/* The silence that @lane is in at @now. False if it is in none. */
bool silence_so_far(const struct profile *profile, const struct lane *lane, int64_t now,
		    struct silence *silence);

#endif
