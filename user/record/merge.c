// SPDX-License-Identifier: MIT
/*
 * Each thread's events arrive in order, so they stay where they were written, as runs. A heap of
 * the runs gives the run with the earliest event, and events are taken from that run until another
 * run has an earlier one. Threads work in bursts, so most events cost one comparison and one copy.
 */
#include "record/merge.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define BATCH_SIZE 512U
/* A stretch of at least this many events from one run goes to the sink without being copied. */
#define LONG_STRETCH 128U
/*
 * How many events ahead a run is prefetched. The CPU cannot follow dozens of runs by itself. This
 * is about one burst of a thread, so that its next burst is in the cache when its turn comes.
 */
#define PREFETCH_AHEAD 96U
/* After a flood of events, the arrays shrink again, but not below this many entries. */
#define USUAL_CAPACITY 16384

struct merge_run {
	int64_t time; /* of its first event */
	uint32_t first, end;
};

struct batch {
	const struct event_sink *sink;
	size_t count;
	struct event events[BATCH_SIZE + LONG_STRETCH];
};

/* Unlike array_reserve(), this leaves new room untouched, so that it takes no memory until used. */
static int events_resize(struct merge *merge, size_t wanted)
{
	struct event *resized =
		wanted <= UINT32_MAX ? reallocarray(merge->events, wanted, sizeof(*resized)) : NULL;

	if (!resized)
		return -ENOMEM;
	merge->events = resized;
	merge->capacity = wanted;
	return 0;
}

int merge_write(void *context, const struct event *events, size_t count)
{
	struct merge *merge = context;
	size_t before = merge->count;

	if (before + count > merge->capacity && events_resize(merge, 2 * (before + count)))
		return -ENOMEM;
	for (size_t from = 0, to; from < count; from = to) {
		struct event *place = &merge->events[merge->count];

		for (to = from + 1; to < count && events[to].time >= events[to - 1].time;)
			to++;
		if (merge->run_count == merge->heap_count || events[from].time < place[-1].time) {
			if (array_reserve(merge->runs, merge->run_capacity, merge->run_count + 1))
				return -ENOMEM;
			merge->runs[merge->run_count++] =
				(struct merge_run){ events[from].time, merge->count };
		}
		memcpy(place, &events[from], (to - from) * sizeof(*events));
		merge->count += to - from;
		merge->held += to - from;
		merge->runs[merge->run_count - 1].end = merge->count;
	}
	return 0;
}

/* Between runs with equal times, the one that was written first goes first. */
static inline bool run_precedes(const struct merge_run *run, const struct merge_run *other)
{
	return run->time < other->time || (run->time == other->time && run->first < other->first);
}

static void heap_push(struct merge *merge, struct merge_run run)
{
	size_t at = merge->heap_count++;

	for (; at && run_precedes(&run, &merge->runs[(at - 1) / 2]); at = (at - 1) / 2)
		merge->runs[at] = merge->runs[(at - 1) / 2];
	merge->runs[at] = run;
}

static inline void heap_replace_top(struct merge_run *heap, size_t count, struct merge_run run)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && run_precedes(&heap[child + 1], &heap[child]);
		if (run_precedes(&run, &heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static int future_compare(const void *left, const void *right)
{
	const struct future_event *a = left, *b = right;

	return COMPARE(a->event.time, b->event.time) ?: COMPARE(a->place, b->place);
}

static int run_set_future_aside(struct merge *merge, struct merge_run *run, int64_t now)
{
	for (; run->end > run->first && merge->events[run->end - 1].time > now; run->end--) {
		if (array_reserve(merge->future, merge->future_capacity, merge->future_count + 1))
			return -ENOMEM;
		merge->future[merge->future_count++] =
			(struct future_event){ now, run->end - 1, merge->events[run->end - 1] };
		merge->held--;
	}
	return 0;
}

/* Put the new runs in the heap, without their events that lie after @now. */
static int merge_admit(struct merge *merge, int64_t now)
{
	size_t known = merge->future_count;
	int result = 0;

	for (size_t i = merge->heap_count; i < merge->run_count; i++) {
		struct merge_run run = merge->runs[i];

		result = result ?: run_set_future_aside(merge, &run, now);
		if (run.first < run.end)
			heap_push(merge, run);
	}
	merge->run_count = merge->heap_count;
	if (merge->future_count > known)
		qsort(merge->future + known, merge->future_count - known, sizeof(*merge->future),
		      future_compare);
	return result;
}

static int batch_flush(struct batch *batch)
{
	size_t count = batch->count;

	batch->count = 0;
	return count ? batch->sink->write(batch->sink->context, batch->events, count) : 0;
}

static inline int batch_add(struct batch *batch, const struct event *events, size_t count)
{
	if (count >= LONG_STRETCH)
		return batch_flush(batch) ?:
					    batch->sink->write(batch->sink->context, events, count);
	for (size_t i = 0; i < count; i++)
		batch->events[batch->count + i] = events[i];
	batch->count += count;
	return batch->count < BATCH_SIZE ? 0 : batch_flush(batch);
}

static int merge_pass_on(struct merge *merge, int64_t limit, struct batch *batch)
{
	const struct event *events = merge->events;
	struct merge_run *heap = merge->runs;
	size_t count = merge->heap_count;
	int result = 0;

	while (!result && count && heap->time <= limit) {
		struct merge_run run = *heap;
		size_t first = run.first, end = first + MIN(run.end - first, BATCH_SIZE), past;
		int64_t until = limit;

		for (size_t child = 1; child < MIN(count, 3U); child++)
			until = MIN(until, heap[child].time);
		/* A tie is left to the heap. */
		for (past = first + 1; past < end && events[past].time < until; past++)
			__builtin_prefetch(&events[MIN(past + PREFETCH_AHEAD, run.end - 1)]);
		if (past < run.end)
			run = (struct merge_run){ events[past].time, past, run.end };
		else
			run = heap[--count];
		heap_replace_top(heap, count, run);
		merge->held -= past - first;
		result = batch_add(batch, &events[first], past - first);
	}
	merge->run_count = merge->heap_count = count;
	return result;
}

static int merge_pass_future_on(struct merge *merge, int64_t limit, struct batch *batch)
{
	size_t done = 0;
	int result = 0;

	for (; !result && done < merge->future_count && merge->future[done].due <= limit; done++)
		result = merge_pass_on(merge, merge->future[done].due, batch) ?:
				 batch_add(batch, &merge->future[done].event, 1);
	merge->future_count -= done;
	if (done)
		memmove(merge->future, &merge->future[done],
			merge->future_count * sizeof(*merge->future));
	return result;
}

static int run_compare_places(const void *left, const void *right)
{
	return COMPARE(((const struct merge_run *)left)->first,
		       ((const struct merge_run *)right)->first);
}

/* Move the runs together, over the events that have been passed on. The runs keep their order. */
static void merge_compact(struct merge *merge)
{
	if (merge->run_count)
		qsort(merge->runs, merge->run_count, sizeof(*merge->runs), run_compare_places);
	merge->count = merge->heap_count = 0;
	for (size_t i = 0; i < merge->run_count; i++) {
		struct merge_run run = merge->runs[i];
		size_t length = run.end - run.first;

		memmove(&merge->events[merge->count], &merge->events[run.first],
			length * sizeof(*merge->events));
		heap_push(merge,
			  (struct merge_run){ run.time, merge->count, merge->count + length });
		merge->count += length;
	}
}

static void merge_tidy(struct merge *merge)
{
	size_t enough = MAX(2 * merge->count, USUAL_CAPACITY);

	if (merge->count > 2 * merge->held)
		merge_compact(merge);
	/* A failure to shrink does no harm. */
	if (merge->capacity / 8 > enough)
		events_resize(merge, enough);
	if (merge->run_capacity / 8 > enough) {
		struct merge_run *fewer = reallocarray(merge->runs, enough, sizeof(*fewer));

		merge->runs = fewer ?: merge->runs;
		merge->run_capacity = enough;
	}
}

int merge_flush(struct merge *merge, int64_t now, int64_t limit, const struct event_sink *sink)
{
	int result = merge_admit(merge, now);
	struct batch batch;

	batch.sink = sink;
	batch.count = 0;
	result = result ?: merge_pass_future_on(merge, limit, &batch);
	result = result ?: merge_pass_on(merge, limit, &batch);
	result = result ?: batch_flush(&batch);
	merge_tidy(merge);
	return result;
}

void merge_mark_streams(const struct merge *merge, struct stream_set *used)
{
	for (size_t run = 0; run < merge->run_count; run++)
		for (size_t i = merge->runs[run].first; i < merge->runs[run].end; i++)
			stream_set_add(used, merge->events[i].stream);
	for (size_t i = 0; i < merge->future_count; i++)
		stream_set_add(used, merge->future[i].event.stream);
}

void merge_release(struct merge *merge)
{
	free(merge->events);
	free(merge->runs);
	free(merge->future);
	*merge = (struct merge){ 0 };
}
