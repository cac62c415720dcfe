/* SPDX-License-Identifier: MIT */
/*
 * The way from the sources to the events that are stored and profiled, for the recorder and for a
 * program that records itself:
 *
 *	merge by time -> interpreters -> sink
 */
#ifndef RECORD_EVENT_CHAIN_H
#define RECORD_EVENT_CHAIN_H

#include "model/event_queue.h"
#include "record/merge.h"

/* While the merge holds more events than this, it waits only briefly for late ones. */
#define EVENT_CHAIN_FLOOD 262144

struct event_chain {
	const struct names *names;
	struct merge merge;
	struct event_sink merged; /* the first step after the merge */
	struct runtime_interpreter *runtimes;
	struct ffmpeg_interpreter *ffmpeg;
	struct gst_interpreter *gst;
	struct event_queue gathered; /* from @gst, on their way to @interpreted */
	struct event_sink interpreted;
	struct linker *linker; /* only with devices */
	struct wait_summer *waits;
	struct sample_placer *samples; /* only with --stacks */
	/* With --stacks: the step after sample_placer_add_notices(). */
	struct event_sink interpreters;
};

/*
 * Gives 0 or -ENOMEM. Call event_chain_close() even after a failure. A zeroed chain can be closed
 * too.
 */
int event_chain_open(struct event_chain *chain, struct names *names, bool has_devices,
		     bool has_stacks, struct event_sink sink);
void event_chain_close(struct event_chain *chain);

/* Where the sources write. */
static inline struct event_sink event_chain_input(struct event_chain *chain)
{
	return (struct event_sink){ merge_write, &chain->merge };
}

/* Whether the merge holds enough events for a flush to be worth its cost. */
bool event_chain_is_full(const struct event_chain *chain);

/* The time up to which events can be passed on, when the sources have been read since @read_at. */
int64_t event_chain_limit(const struct event_chain *chain, int64_t read_at);

/* Pass on the events up to time @limit. Fails like the sink, or with -ENOMEM. */
int event_chain_flush(struct event_chain *chain, int64_t limit);

/*
 * Add to @used the streams of the events that the chain holds, or may yet derive from the library's
 * events.
 */
void event_chain_mark_streams(const struct event_chain *chain, struct stream_set *used);

/*
 * Pass on all remaining events of a recording that ended at @end. Fails like event_chain_flush().
 */
int event_chain_finish(struct event_chain *chain, int64_t end);

#endif
