/* SPDX-License-Identifier: MIT */
/* What a profile keeps in order to find silences: see silence.h. */
#ifndef PROFILE_FLOW_STATE_H
#define PROFILE_FLOW_STATE_H

#include "base/util.h"
#include "lineage/visit.h"

#define SHORTEST_SILENCE (250 * NS_PER_MS)
/* A gap shorter than this many of the stream row's usual frame periods is not a silence. */
#define FEWEST_PERIODS 4

struct silence {
	int64_t from, to;
	uint32_t stage, stream;
	bool has_period; /* frames were flowing before it */
	bool began_earlier; /* it began before the recording did */
	bool resumed; /* a frame ended it */
	/* When the stage took in the frame that it then held to the end; or INT64_MAX. */
	int64_t held_since;
};

/* Whether frames are flowing in one stream row. All zeroes means that it has had no frame. */
struct flow_state {
	int64_t first; /* its first frame */
	/* Its latest frame, or a later pause, seek, close or gap that restarted the clock. */
	int64_t last;
	/* The time between @first and @last that was spent in silences and pauses. */
	int64_t silent_time;
	uint32_t silences;
	uint32_t thread; /* the one that ended its latest frame */
	enum {
		FLOW_NEW,
		FLOW_FLOWING,
		FLOW_STARTING, /* waiting for a first frame again, since @last */
		FLOW_PAUSED,
		FLOW_CLOSED,
		FLOW_ENDED, /* by the end of its stream */
	} state;
};

/* What EVENT_FACT events have said about a stage. See model/event.h for each fact. */
struct stage_facts {
	enum {
		LIVENESS_UNKNOWN,
		LIVENESS_LIVE,
		LIVENESS_NOT_LIVE,
	} liveness;
	double declared_fps; /* or zero */
	double output_fps; /* of FACT_RESAMPLES, or zero */
	uint64_t seek_frames, seek_skips; /* the skips are not included in the stage's counter */
	bool has_segments, buffers, gathers, dead_end;
	int64_t delay; /* the ns that it is configured to buffer, or zero if not known */
	/* Of a queue: one of the facts FACT_FULL_ and its value, or zero if it has given none. */
	uint8_t when_full;
	int64_t capacity;
	bool syncs, drops_late;
	bool mixes;
	int64_t mixer_wait; /* the value of FACT_MIXES */
	int64_t behind; /* the most that it has been behind its live input */
	int64_t probing_from, probing_to;
	bool fed; /* from outside the trace */
	bool paused; /* this and @resumed_at describe the stage's whole pipeline */
	int64_t resumed_at;
};

/* All zeroes is an empty set. When there are too many, the longer half is kept. */
struct silences {
	struct silence *items;
	size_t count, capacity;
};

/* The fast path for a completed frame. If it returns false, the caller must call silence_end(). */
static inline bool flow_state_add_frame(struct flow_state *flow_state, const struct event *end)
{
	if (unlikely(end->time - flow_state->last >= SHORTEST_SILENCE ||
		     flow_state->state != FLOW_FLOWING))
		return false;
	flow_state->last = MAX(flow_state->last, end->time);
	flow_state->thread = end->thread;
	return true;
}

#endif
