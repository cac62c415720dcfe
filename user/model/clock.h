/* SPDX-License-Identifier: MIT */
/* The common clock, CLOCK_MONOTONIC, and the mapping of other counters onto it. */
#ifndef MODEL_CLOCK_H
#define MODEL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "model/trace.h"

int64_t clock_now(void);
struct clock_pair clock_pair_now(void);

/* One moment on a counter and on the common clock. */
struct clock_sample {
	int64_t ticks;
	int64_t time;
};

/* Whether the kernel keeps time by the CPU's raw counter, which is then fit for stamps. */
bool clock_counter_is_steady(void);
struct clock_sample clock_counter_sample(void);

#define CLOCK_MAP_SAMPLES 64

/*
 * Straight lines between the latest samples. Take a sample after the stamps that are to be
 * converted: the map then only interpolates, so that it needs no calibration, never steps back,
 * and follows the clock however it is slewed. All zeroes is an empty map.
 */
struct clock_map {
	struct clock_piece {
		struct clock_sample start;
		double slope; /* ns a tick, up to the next piece */
	} pieces[CLOCK_MAP_SAMPLES];
	unsigned int count;
};

/* A counter that has gone back, as in a suspend, starts the map anew. */
void clock_map_add(struct clock_map *map, struct clock_sample sample);

/* False for @ticks that lie after the latest sample, or hours before the oldest. */
bool clock_map_convert(const struct clock_map *map, int64_t ticks, int64_t *time);

#endif
