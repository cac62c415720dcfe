// SPDX-License-Identifier: MIT
#include "profile/series.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "profile/path_tally.h"

/* The limit on threads, and on pairs of a stage and a thread. Further ones are ignored. */
#define MAX_THREADS 262144

struct thread_wait {
	double waited, sampled; /* ns */
};

struct stage_thread {
	uint32_t stage, thread;
	int64_t first, last;
};

/*
 * Returns true once in @one_in times, pseudo-randomly. A regular choice would be biased: with two
 * streams that alternate, every second frame is always of the same stream.
 */
static bool row_draws(const struct series_row *row, uint64_t salt, uint64_t one_in)
{
	return !(hash_mix(row->frames, salt) % one_in);
}

static void row_thin(struct series_row *row)
{
	for (size_t i = 0; i < SERIES_POINTS / 2; i++)
		row->points[i] =
			(struct series_point){ row->points[2 * i + row_draws(row, i, 2)].latency,
					       row->points[2 * i + 1].end };
	row->count = SERIES_POINTS / 2;
	row->stride *= 2;
}

static int row_add(struct series_row *row, int64_t end, double latency)
{
	struct series_point *point;
	uint64_t place;

	if (!row->frames) {
		row->first_end = end;
		row->stride = 1;
	}
	if (row->frames == SERIES_POINTS * row->stride)
		row_thin(row);
	place = row->frames & (row->stride - 1);
	if (!place && array_reserve(row->points, row->capacity, row->count + 1))
		return -ENOMEM;
	row->count += !place;
	point = &row->points[row->count - 1];
	point->end = (float)(end - row->first_end);
	if (row_draws(row, 0, place + 1))
		point->latency = (float)latency;
	row->frames++;
	return 0;
}

static int stage_thread_note(struct series *series, const struct visit *frame)
{
	uint64_t key = (uint64_t)frame->stage << 32 | frame->thread;
	struct stage_thread *pair = table_get(&series->stage_threads, key);

	if (!pair && series->stage_threads.count < MAX_THREADS) {
		pair = malloc(sizeof(*pair));
		if (!pair || table_put(&series->stage_threads, key, pair)) {
			free(pair);
			return -ENOMEM;
		}
		*pair = (struct stage_thread){ frame->stage, frame->thread, frame->begin };
	}
	if (pair)
		pair->last = frame->end;
	return 0;
}

void series_see(void *context, const struct visit *frame)
{
	struct series *series = context;
	uint32_t flags = series->names->stages[frame->stage].flags;
	double latency = frame->timed ? (double)(frame->end - frame->begin) : NAN;

	if (frame->fate != FRAME_COMPLETED || !window_holds(series->window, frame->end) ||
	    series->status)
		return;
	series->status = array_reserve(series->stages, series->capacity, (size_t)frame->stage + 1);
	if (series->status)
		return;
	if (flags & STAGE_OWN_TIME && frame->event && frame->event->kind == EVENT_END &&
	    (double)frame->work < latency)
		latency = (double)MAX(frame->work, 0);
	series->stages[frame->stage].thread = frame->thread;
	series->status = row_add(&series->stages[frame->stage], frame->end, latency);
	if (!(flags & STAGE_NESTED))
		series->status = series->status ?: stage_thread_note(series, frame);
}

static uint64_t path_key(uint32_t source, uint32_t stream, uint32_t sink)
{
	return hash_mix((uint64_t)source << 32 | sink, stream);
}

void series_see_route(void *context, const struct route *route)
{
	uint64_t key = path_key(route->source->stage, route->source->stream, route->sink->stage);
	struct series *series = context;
	struct series_row *row = table_get(&series->paths, key);

	if (!route->timed || route->is_copy || !window_holds(series->window, route->end) ||
	    series->status)
		return;
	if (!row && series->paths.count < MAX_PATHS) {
		row = calloc(1, sizeof(*row));
		series->status = row ? table_put(&series->paths, key, row) : -ENOMEM;
		if (series->status) {
			free(row);
			return;
		}
	}
	if (row)
		series->status = row_add(row, route->end, (double)(route->end - route->begin));
}

int series_write(void *context, const struct event *events, size_t count)
{
	struct series *series = context;

	for (const struct event *event = events; event < events + count; event++) {
		struct thread_wait *wait;

		if (event->kind != EVENT_USAGE || !window_holds(series->window, event->time))
			continue;
		wait = table_get(&series->threads, event->thread);
		if (!wait && series->threads.count < MAX_THREADS) {
			wait = calloc(1, sizeof(*wait));
			if (!wait || table_put(&series->threads, event->thread, wait)) {
				free(wait);
				return -ENOMEM;
			}
		}
		if (!wait)
			continue;
		wait->waited += (double)MAX(event->cpu_wait, 0);
		wait->sampled += (double)event->period_ms * NS_PER_MS;
	}
	return 0;
}

/*
 * The kernel gives the wait for a CPU only for a whole thread. Any one of the thread's stages may
 * have had all of it, so each is given all of it, as an upper bound.
 */
void series_finish(struct series *series)
{
	const struct stage_thread *pair;

	table_for_each(&series->stage_threads, pair) {
		const struct thread_wait *wait = table_get(&series->threads, pair->thread);
		struct series_row *row = &series->stages[pair->stage];

		if (wait && wait->sampled > 0)
			row->cpu_wait +=
				wait->waited *
				MAX((double)(pair->last - pair->first) / wait->sampled, 1) /
				(double)row->frames;
	}
}

const struct series_row *series_of(const struct series *series, uint32_t stage)
{
	return stage < series->capacity && series->stages[stage].frames ? &series->stages[stage] :
									  NULL;
}

const struct series_row *series_of_path(const struct series *series,
					const struct path_summary *path)
{
	return table_get(&series->paths,
			 path_key(path->from.stage, path->stream_id, path->to.stage));
}

void series_release(struct series *series)
{
	struct series_row *row;

	for (size_t i = 0; i < series->capacity; i++)
		free(series->stages[i].points);
	free(series->stages);
	table_for_each(&series->paths, row)
		free(row->points);
	table_free_all(&series->paths);
	table_free_all(&series->threads);
	table_free_all(&series->stage_threads);
}
