// SPDX-License-Identifier: MIT
#include "profile/series.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static struct bucket bucket_join(struct bucket a, struct bucket b)
{
	return (struct bucket){ .completed = a.completed + b.completed,
				.timed = a.timed + b.timed,
				.dropped = a.dropped + b.dropped,
				.maximum = !a.timed || (b.timed && b.maximum > a.maximum) ?
						   b.maximum :
						   a.maximum,
				.sum = a.sum + b.sum,
				.last = b.completed ? b.last : a.last };
}

static void series_widen(struct series *series)
{
	for (size_t id = 0; id < series->capacity; id++) {
		struct bucket *buckets = series->stages[id].buckets;

		for (size_t i = 0; buckets && i < SERIES_BUCKETS; i++)
			buckets[i] = i < SERIES_BUCKETS / 2 ?
					     bucket_join(buckets[2 * i], buckets[2 * i + 1]) :
					     (struct bucket){ 0 };
	}
	series->shift++;
}

static uint64_t index_at(const struct series *series, int64_t time)
{
	return (uint64_t)MAX(time - series->start, 0) >> series->shift;
}

static void series_reach(struct series *series, int64_t time)
{
	while (index_at(series, time) >= SERIES_BUCKETS)
		series_widen(series);
}

/* NULL outside the window, or when out of memory. */
static struct bucket *bucket_at(struct series *series, uint32_t id, int64_t time)
{
	struct stage_series *stage;

	if (time <= series->window.from || time > series->window.to || series->status)
		return NULL;
	series_reach(series, time);
	series->status = array_reserve(series->stages, series->capacity, (size_t)id + 1);
	if (series->status)
		return NULL;
	stage = &series->stages[id];
	stage->buckets = stage->buckets ?: calloc(SERIES_BUCKETS, sizeof(*stage->buckets));
	if (stage->buckets)
		return &stage->buckets[index_at(series, time)];
	series->status = -ENOMEM;
	return NULL;
}

static void bucket_add(struct bucket *bucket, int64_t value)
{
	bucket->maximum = bucket->timed++ ? MAX(bucket->maximum, (float)value) : (float)value;
	bucket->sum += (double)value;
}

void series_see(void *context, const struct visit *frame)
{
	struct series *series = context;
	struct bucket *bucket;

	if (frame->fate != FRAME_COMPLETED && frame->fate != FRAME_DROPPED)
		return;
	bucket = bucket_at(series, frame->stage, frame->end);
	if (!bucket)
		return;
	if (frame->fate == FRAME_DROPPED) {
		bucket->dropped++;
		return;
	}
	bucket->last = bucket->completed++ ? MAX(bucket->last, frame->end) : frame->end;
	if (!frame->timed)
		return;
	bucket_add(bucket, frame->end - frame->begin);
	series->status =
		histogram_add(&series->stages[frame->stage].latencies, frame->end - frame->begin);
}

const struct stage_series *series_of(const struct series *series, uint32_t stage)
{
	return stage < series->capacity && series->stages[stage].buckets ? &series->stages[stage] :
									   NULL;
}

void series_release(struct series *series)
{
	for (size_t i = 0; i < series->capacity; i++) {
		free(series->stages[i].buckets);
		histogram_release(&series->stages[i].latencies);
	}
	free(series->stages);
}
