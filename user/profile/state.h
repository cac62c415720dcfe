/* SPDX-License-Identifier: MIT */
/* What a profile remembers. Only profile/ writes it, and analysis/ reads it too. */
#ifndef PROFILE_STATE_H
#define PROFILE_STATE_H

#include "lineage/lineage.h"
#include "lineage/pairing.h"
#include "lineage/route.h"
#include "profile/activity_log.h"
#include "profile/busy_time.h"
#include "profile/ends.h"
#include "profile/gauge.h"
#include "profile/histogram.h"
#include "profile/inflow.h"
#include "profile/off_cpu.h"
#include "profile/flow_state.h"
#include "profile/stuck_span.h"
#include "profile/summary.h"
#include "profile/worker.h"

/* The part of a row that adds up from the streams to their stage. */
struct tally {
	/* What every frame touches comes first, so that it shares a cache line or two. */
	uint64_t timed; /* the completed frames that have a latency */
	double latency_sum; /* a double is exact to 104 days, and does not overflow beyond */
	double work;
	int64_t minimum, maximum, first_begin;
	struct histogram latencies;
	uint64_t fates[FRAME_ONGOING + 1];
	uint64_t unmatched, late, repeated;
	uint64_t summed; /* completed frames whose work is in @work, but is known only as a sum */
	struct loss losses[CAUSE_COUNT]; /* as reported, so without the inferred drops */
	struct {
		uint64_t frames;
		double sum;
	} cycles[2]; /* in every mode, and in user mode */
	struct split split;
};

#define TALLY_EMPTY ((struct tally){ .minimum = INT64_MAX, .first_begin = INT64_MAX })

/* The part of a row that cannot be added up from the streams, so a stage keeps its own. */
struct timeline {
	struct busy_time busy;
	struct ends ends;
	size_t history_bytes; /* its part of the profile's @history_bytes */
};

/* One stream in one stage. */
struct stream_row {
	struct site site;
	struct stage *stage;
	uint32_t stage_id, stream;
	struct share *share; /* the share of the thread that worked here last */
	struct flow_state flow_state;
	struct timeline timeline;
	struct tally tally;
	struct tally *inherited; /* the counts that forgotten streams have added to it, or NULL */
	struct {
		uint64_t frames, drops;
	} logged; /* how much of the tally is in the log of activity */
	/* What the latest EVENT_OPEN said. */
	struct {
		int64_t since;
		uint16_t opening;
		bool now; /* that opening has not been closed */
		bool in_window; /* so the row is shown even without frames */
	} expected;
};

struct stage {
	uint32_t id;
	uint32_t flags;
	uint8_t domain, origin;
	bool is_queue;
	bool is_step; /* a module's stage in the running pipeline: not overall, and not loading */
	bool occupies_thread; /* a frame's time in it is the work of the frame's thread */
	bool has_spans; /* so its times may come in any order */
	bool changes_threads; /* some stream's frames were worked on by more than one thread */
	/* The completed frames with EVENT_PRESSED: another frame was waiting to get in. */
	uint64_t pressed;
	int64_t first_time;
	int64_t first_begin; /* the least of its stream rows' tallies */
	struct table stream_rows; /* by stream */
	struct timeline timeline;
	struct inflow inflow;
	struct gauge gauge;
	struct stage_facts facts;
	/* When it first and last reported a drop or a lost packet. */
	struct {
		bool any;
		int64_t from, to;
	} losses;
};

struct profile {
	const struct names *names;
	uint32_t revision; /* of the names, when the stages last copied their flags */
	uint32_t millicores; /* as in struct trace_info */
	struct window window;
	struct route_observer route_observer;

	struct stage **stages;
	size_t stage_count, stage_capacity;
	uint64_t events, lost_events, probe_gaps, uncounted_gaps, pauses;
	int64_t blind_until;
	size_t history_bytes; /* the memory that the timelines use beyond their minimum */

	struct histogram_queue latencies; /* empty between batches */
	struct path_tallies *paths;
	struct stack_tally *stacks; /* NULL until the first sample */
	struct nested_spans *nested; /* NULL until the first such stage */
	/* An empty placeholder, to which @stages points for every stage of nested spans. */
	struct stage nested_stage;
	bool keeps_calls;
	struct load load;
	struct off_cpu off_cpu;
	struct activity_log activity;
	struct stuck_spans stuck_spans;
	struct silences silences;
	struct table pipelines; /* by pipeline, the stage that holds its facts */
	struct lineage lineage;
};

static inline void stage_note_loss(struct stage *stage, int64_t time)
{
	stage->losses.from = stage->losses.any ? MIN(stage->losses.from, time) : time;
	stage->losses.to = stage->losses.any ? MAX(stage->losses.to, time) : time;
	stage->losses.any = true;
}

static inline struct stream_row *stream_row_of(const struct site *site)
{
	return container_of(site, struct stream_row, site);
}

static inline bool share_is(const struct share *share, const struct stream_row *stream_row,
			    uint32_t thread)
{
	return share && share->thread == thread && share->stage == stream_row->stage;
}

static inline void stream_row_take_share(struct stream_row *stream_row, struct share *share)
{
	stream_row->share = share;
	share->one_stream &= share->stream == stream_row->stream;
}

#endif
