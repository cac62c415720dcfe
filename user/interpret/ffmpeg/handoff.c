// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/handoff.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/table.h"
#include "base/util.h"

/*
 * A buffer that waits in the program while this many others are given out is no longer recognised.
 */
#define MAX_HANDOFFS 2048

static int64_t call_stamp(const struct call *call)
{
	return call_has_frame(call) ? call->item.best_effort : call->item.size;
}

static size_t call_bucket(const struct call *call)
{
	return hash_u64(call->item.data) % HANDOFF_BUCKETS;
}

struct handoff *handoffs_add(struct handoffs *handoffs, const struct call *call,
			     struct origin origin, struct sink_totals *sink)
{
	uint64_t *bucket = &handoffs->buckets[call_bucket(call)];
	size_t at = handoffs->count % MAX_HANDOFFS;

	if (array_reserve(handoffs->ring, handoffs->capacity, at + 1))
		return NULL;
	if (sink)
		sink->references++;
	sink_totals_put(handoffs->ring[at].sink);
	handoffs->ring[at] = (struct handoff){ .data = call->item.data,
					       .stamp = call_stamp(call),
					       .previous = *bucket,
					       .is_frame = call_has_frame(call),
					       .origin = origin,
					       .sink = sink };
	*bucket = ++handoffs->count;
	return &handoffs->ring[at];
}

/* A buffer at the same address but with another stamp is a different one that reuses the memory. */
const struct handoff *handoffs_next(const struct handoffs *handoffs, const struct call *call,
				    const struct handoff *later)
{
	uint64_t next = later ? later->previous : handoffs->buckets[call_bucket(call)];

	while (call->item.data && next && handoffs->count - next < MAX_HANDOFFS) {
		const struct handoff *handoff = &handoffs->ring[(next - 1) % MAX_HANDOFFS];

		if (handoff->data == call->item.data && handoff->stamp == call_stamp(call) &&
		    handoff->is_frame == call_has_frame(call))
			return handoff;
		next = handoff->previous;
	}
	return NULL;
}

const struct origin *handoffs_find(const struct handoffs *handoffs, const struct call *call)
{
	const struct handoff *handoff = handoffs_next(handoffs, call, NULL);

	return handoff ? &handoff->origin : NULL;
}

void handoffs_release(struct handoffs *handoffs)
{
	for (size_t i = 0; i < handoffs->capacity; i++)
		sink_totals_put(handoffs->ring[i].sink);
	free(handoffs->ring);
}

void sink_totals_put(struct sink_totals *totals)
{
	if (totals && !--totals->references)
		free(totals);
}
