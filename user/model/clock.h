/* SPDX-License-Identifier: MIT */
/* The common clock, CLOCK_MONOTONIC, and the mapping of other counters onto it. */
#ifndef MODEL_CLOCK_H
#define MODEL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"
#include "model/trace.h"

int64_t clock_now(void);
struct clock_pair clock_pair_now(void);

/* The ns that the calling thread has run. */
int64_t clock_thread_cpu(void);

/* How far the wall clock may be off, in ns, as its time daemon told the kernel; or zero. */
int64_t clock_wall_error(void);

/*
 * Convert a timestamp from the kernel, such as one of eBPF or perf, to our clock. The two differ
 * when this process is in a time namespace.
 */
int64_t clock_from_kernel(int64_t time);

/* One moment on a counter and on the common clock. */
struct clock_sample {
	int64_t ticks;
	int64_t time;
};

/*
 * Whether the kernel keeps time by the CPU's raw counter. Only then may the counter be used for
 * timestamps.
 */
bool clock_counter_is_steady(void);
struct clock_sample clock_counter_sample(void);

#define CLOCK_MAP_SAMPLES 64

/*
 * Converts counter values to the common clock, by linear interpolation between the latest samples.
 * Take a sample after the timestamps that are to be converted: the map then only interpolates, so
 * that it needs no calibration, never steps back, and follows the clock however it is slewed. All
 * zeroes is an empty map.
 */
struct clock_map {
	struct clock_piece {
		struct clock_sample start;
		double slope; /* ns a tick, up to the next piece */
	} pieces[CLOCK_MAP_SAMPLES];
	unsigned int count;
	/* The piece between the latest two samples, where nearly every stamp lies. */
	struct clock_piece recent;
	uint64_t recent_ticks;
};

/*
 * Add a sample. If the counter has gone back, as it may in a suspend, the older samples are
 * discarded.
 */
void clock_map_add(struct clock_map *map, struct clock_sample sample);

/*
 * Remove the latest sample if it came less than @spacing after the one before. Called before
 * clock_map_add(), this keeps frequent samples from pushing the old ones out.
 */
void clock_map_thin(struct clock_map *map, int64_t spacing);

static inline int64_t clock_piece_ticks(const struct clock_piece *piece, int64_t ticks)
{
	return (int64_t)((uint64_t)ticks - (uint64_t)piece->start.ticks);
}

bool clock_map_search(const struct clock_map *map, int64_t ticks, int64_t *time);

/* False for @ticks that lie after the latest sample, or hours before the oldest. */
static inline bool clock_map_convert(const struct clock_map *map, int64_t ticks, int64_t *time)
{
	int64_t since = clock_piece_ticks(&map->recent, ticks);

	if (unlikely((uint64_t)since >= map->recent_ticks))
		return clock_map_search(map, ticks, time);
	*time = map->recent.start.time + (int64_t)((double)since * map->recent.slope);
	return true;
}

#endif
