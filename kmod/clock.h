/* SPDX-License-Identifier: GPL-2.0 */
/* Converts the ticks of a device's clock to CLOCK_MONOTONIC. */
#ifndef ST_CLOCK_H
#define ST_CLOCK_H

#include <linux/types.h>

#define ST_CLOCK_POINTS 256

/* A device's clock, widened to 64 bits, and ours at the same moment. */
struct st_clock_point {
	u64 ticks;
	u64 time;
};

/* Maps a device's clock onto CLOCK_MONOTONIC, along straight lines between readings. */
struct st_clock {
	int (*read)(void *context, u64 *ticks);
	void *context;
	u64 hz;
	u64 mask;

	u64 floor; /* ticks from before this time cannot be converted */
	struct st_clock_point latest;
	u64 latest_error;
	u64 first, end; /* the points in use, free-running */
	struct st_clock_point points[ST_CLOCK_POINTS];
};

/* @value * @numerator / @denominator, giving up low bits where the product would overflow. */
u64 st_clock_scale(u64 value, u64 numerator, u64 denominator);

void st_clock_reset(struct st_clock *clock, u64 floor);
int st_clock_sync(struct st_clock *clock);
/* Converts @ticks from before the last sync to our time. Returns false if it cannot. */
bool st_clock_map(const struct st_clock *clock, u64 ticks, u64 *time);

#endif
