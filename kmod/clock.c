// SPDX-License-Identifier: GPL-2.0
/* Follows a device's clock through drift, wraps and resets. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/math64.h>

#include "callback.h"
#include "clock.h"

#define READ_ATTEMPTS 4
#define POINT_SPACING (100 * NSEC_PER_MSEC)

u64 st_clock_scale(u64 value, u64 numerator, u64 denominator)
{
	while (fls64(value) + fls64(numerator) > 64) {
		if (value > numerator)
			value >>= 1;
		else
			numerator >>= 1;
		denominator >>= 1;
	}
	return denominator ? div64_u64(value * numerator, denominator) : U64_MAX;
}

static const struct st_clock_point *st_clock_point(const struct st_clock *clock, u64 index)
{
	return index == clock->end ? &clock->latest : &clock->points[index & (ST_CLOCK_POINTS - 1)];
}

void st_clock_reset(struct st_clock *clock, u64 floor)
{
	clock->first = 0;
	clock->end = 0;
	clock->floor = floor;
}

/*
 * Reads the device's clock between two readings of ours. An interrupt can delay any one attempt, so
 * keep the attempt in which our two readings are closest.
 */
static int st_clock_read(const struct st_clock *clock, struct st_clock_point *point, u64 *error)
{
	int attempt, err;

	*error = U64_MAX;
	for (attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		u64 before = ktime_get_ns();
		u64 ticks, half;

		err = st_callback_status(clock->read(clock->context, &ticks));
		if (err)
			return err;
		half = (ktime_get_ns() - before) / 2;
		if (half < *error) {
			*error = half;
			point->ticks = ticks;
			point->time = before + half;
		}
	}
	return 0;
}

/* False if the clock was reset or halted, or went all the way round since we last looked. */
static bool st_clock_ran_steadily(const struct st_clock *clock, u64 ticks, u64 elapsed, u64 error)
{
	u64 expected = st_clock_scale(elapsed, clock->hz, NSEC_PER_SEC);
	u64 slack = expected / 16 + st_clock_scale(error, clock->hz, NSEC_PER_SEC) + 2;

	return max(ticks, expected) - min(ticks, expected) <= slack;
}

int st_clock_sync(struct st_clock *clock)
{
	struct st_clock_point now = {};
	u64 error;
	int err;

	err = st_clock_read(clock, &now, &error);
	if (err)
		return err;
	if (clock->end) {
		u64 ticks = (now.ticks - clock->latest.ticks) & clock->mask;

		now.ticks = clock->latest.ticks + ticks;
		if (!st_clock_ran_steadily(clock, ticks, now.time - clock->latest.time,
					   error + clock->latest_error))
			st_clock_reset(clock, now.time);
	}
	clock->latest = now;
	clock->latest_error = error;

	if (clock->end && now.time - st_clock_point(clock, clock->end - 1)->time < POINT_SPACING)
		return 0;
	clock->points[clock->end++ & (ST_CLOCK_POINTS - 1)] = now;
	if (clock->end - clock->first > ST_CLOCK_POINTS)
		clock->first++;
	return 0;
}

static u64 st_clock_age(const struct st_clock *clock, u64 index)
{
	return clock->latest.ticks - st_clock_point(clock, index)->ticks;
}

/*
 * Converts a number of ticks before the oldest point to ns. It uses the nominal rate until the
 * points span enough time to measure the real one.
 */
static u64 st_clock_extrapolate(const struct st_clock *clock, u64 ticks)
{
	u64 span = clock->latest.time - st_clock_point(clock, clock->first)->time;

	if (span < POINT_SPACING)
		return st_clock_scale(ticks, NSEC_PER_SEC, clock->hz);
	return st_clock_scale(ticks, span, st_clock_age(clock, clock->first));
}

bool st_clock_map(const struct st_clock *clock, u64 ticks, u64 *time)
{
	u64 age = (clock->latest.ticks - ticks) & clock->mask;
	const struct st_clock_point *after;
	u64 index = clock->end;
	u64 back;

	/* Entries are nearly always recent, so the search is short. */
	while (index > clock->first && st_clock_age(clock, index - 1) <= age)
		index--;
	after = st_clock_point(clock, index);
	age -= st_clock_age(clock, index);

	if (index > clock->first) {
		const struct st_clock_point *before = st_clock_point(clock, index - 1);

		back = st_clock_scale(age, after->time - before->time,
				      after->ticks - before->ticks);
	} else {
		back = st_clock_extrapolate(clock, age);
	}
	if (back > after->time - clock->floor)
		return false;
	*time = after->time - back;
	return true;
}
