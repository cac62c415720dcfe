/* SPDX-License-Identifier: MIT */
/* Turns the hits of one --probe into frames that begin and end. */
#ifndef INTERPRET_PROBE_CALLS_H
#define INTERPRET_PROBE_CALLS_H

#include "base/list.h"
#include "model/event_queue.h"
#include "interpret/probe/order.h"
#include "interpret/probe/spec.h"
#include "interpret/probe/untyped_keys.h"
#include "uapi/user_probes.h"

struct calls {
	const struct probe_spec *spec;
	struct event_queue *event_queue;
	uint32_t stage;
	uint32_t stream; /* the stream that was looked up last, for @stream_number */
	int64_t stream_number;
	bool has_stream;
	int64_t next_key;

	struct list open; /* oldest first */
	struct table by_place; /* by process and stack pointer */
	struct table by_frame; /* by thread, stream and key */
	struct table by_key; /* by stream and key: the call that has opening zero */
	uint16_t opening; /* the latest opening that was given out */
	uint64_t hits, unread;
	struct order order; /* for two points with no key */
	struct untyped_keys untyped_keys; /* for two points with a key */
};

void calls_init(struct calls *calls, const struct probe_spec *spec,
		struct event_queue *event_queue);
void calls_release(struct calls *calls);

/*
 * Take the hits in the order of the ring buffer. For an entry, @blind says that its return may not
 * be seen.
 */
void calls_take(struct calls *calls, const struct probe_hit *hit, bool blind);

/* No more hits will come from @process. */
void calls_forget(struct calls *calls, uint32_t process);

/* Give up, at @time, the open calls whose returns may have gone unseen. */
void calls_abandon_blind(struct calls *calls, int64_t time);

#endif
