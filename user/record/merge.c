// SPDX-License-Identifier: MIT
/* Each thread's events arrive in order, so the sort is a merge of the runs that are there. */
#include "record/merge.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define BATCH_SIZE 512
/* The room that a flood has taken is given back, down to so many events. */
#define USUAL_CAPACITY 16384

/* Unlike array_reserve(), this leaves new room untouched, so that it takes no memory until used. */
static int events_resize(struct event **events, size_t *capacity, size_t wanted)
{
	struct event *resized = reallocarray(*events, wanted, sizeof(**events));

	if (!resized)
		return -ENOMEM;
	*events = resized;
	*capacity = wanted;
	return 0;
}

static size_t run_end(const struct event *events, size_t from, size_t count)
{
	while (++from < count && events[from].time >= events[from - 1].time)
		;
	return from;
}

int merge_write(void *context, const struct event *events, size_t count)
{
	struct merge *merge = context;
	size_t before = merge->count;

	if (!count)
		return 0;
	if (before + count > merge->capacity &&
	    events_resize(&merge->events, &merge->capacity, 2 * (before + count)))
		return -ENOMEM;
	memcpy(&merge->events[before], events, count * sizeof(*events));
	merge->count += count;
	/* While they are in the cache. */
	if (merge->sorted == before)
		merge->sorted =
			run_end(merge->events, before - (before > merge->first), merge->count);
	return 0;
}

/* Join the runs [from, middle) and [middle, to) from the back, so that only their overlap moves. */
static int runs_join(struct merge *merge, size_t from, size_t middle, size_t to)
{
	struct event *events = merge->events;
	size_t right;

	if (from == middle)
		return 0;
	while (to > middle && events[to - 1].time >= events[middle - 1].time)
		to--;
	right = to - middle;
	if (!right)
		return 0;
	if (right > merge->spare_capacity &&
	    events_resize(&merge->spare, &merge->spare_capacity, 2 * right))
		return -ENOMEM;
	memcpy(merge->spare, &events[middle], right * sizeof(*events));
	for (const struct event *spare = merge->spare; right;) {
		if (middle > from && spare[right - 1].time < events[middle - 1].time)
			events[--to] = events[--middle];
		else
			events[--to] = spare[--right];
	}
	return 0;
}

/* Runs are joined like the digits of a binary counter, which makes it n log(runs). */
static int merge_sort(struct merge *merge)
{
	size_t starts[8 * sizeof(size_t) + 1], depth = 0, runs = 0, end = merge->sorted;
	int result = 0;

	while (!result && end < merge->count) {
		starts[depth++] = end;
		end = run_end(merge->events, end, merge->count);
		runs++;
		for (size_t carry = runs; !result && depth > 1 && !(carry & 1);
		     carry >>= 1, depth--)
			result = runs_join(merge, starts[depth - 2], starts[depth - 1], end);
	}
	for (; !result && depth; depth--)
		result = runs_join(merge, depth > 1 ? starts[depth - 2] : merge->first,
				   starts[depth - 1], end);
	merge->sorted = merge->count;
	return result;
}

/* The first of the sorted events that lies after @time. */
static size_t merge_search(const struct merge *merge, int64_t time)
{
	size_t low = merge->first, high = merge->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (merge->events[middle].time > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static int merge_set_claims_aside(struct merge *merge, int64_t now)
{
	size_t first = merge_search(merge, now);

	if (array_reserve(merge->claims, merge->claim_capacity,
			  merge->claim_count + merge->count - first))
		return -ENOMEM;
	for (size_t i = first; i < merge->count; i++)
		merge->claims[merge->claim_count++] = (struct merge_claim){ now, merge->events[i] };
	merge->sorted = merge->count = first;
	return 0;
}

static int merge_pass_on(struct merge *merge, int64_t limit, const struct event_sink *sink)
{
	size_t end = merge_search(merge, limit);
	int result = 0;

	while (!result && merge->first < end) {
		size_t count = MIN(end - merge->first, BATCH_SIZE);

		result = sink->write(sink->context, &merge->events[merge->first], count);
		merge->first += count;
	}
	return result;
}

static int merge_pass_claims_on(struct merge *merge, int64_t limit, const struct event_sink *sink)
{
	size_t done = 0;
	int result = 0;

	for (; !result && done < merge->claim_count && merge->claims[done].due <= limit; done++)
		result = merge_pass_on(merge, merge->claims[done].due, sink) ?:
				 sink->write(sink->context, &merge->claims[done].event, 1);
	merge->claim_count -= done;
	if (done)
		memmove(merge->claims, &merge->claims[done],
			merge->claim_count * sizeof(*merge->claims));
	return result;
}

static void merge_tidy(struct merge *merge)
{
	size_t held = merge->count - merge->first, enough = MAX(2 * merge->count, USUAL_CAPACITY);

	if (merge->first > held) {
		memmove(merge->events, &merge->events[merge->first], held * sizeof(*merge->events));
		merge->sorted = merge->count = held;
		merge->first = 0;
	}
	/* A failure to shrink does no harm. */
	if (merge->capacity / 8 > enough)
		events_resize(&merge->events, &merge->capacity, enough);
	if (merge->spare_capacity / 8 > enough)
		events_resize(&merge->spare, &merge->spare_capacity, enough);
}

int merge_flush(struct merge *merge, int64_t now, int64_t limit, const struct event_sink *sink)
{
	int result = merge_sort(merge) ?: merge_set_claims_aside(merge, now);

	result = result ?: merge_pass_claims_on(merge, limit, sink);
	result = result ?: merge_pass_on(merge, limit, sink);
	merge_tidy(merge);
	return result;
}

void merge_mark_streams(const struct merge *merge, struct stream_set *used)
{
	for (size_t i = merge->first; i < merge->count; i++)
		stream_set_add(used, merge->events[i].stream);
	for (size_t i = 0; i < merge->claim_count; i++)
		stream_set_add(used, merge->claims[i].event.stream);
}

void merge_release(struct merge *merge)
{
	free(merge->events);
	free(merge->spare);
	free(merge->claims);
	*merge = (struct merge){ 0 };
}
