/* SPDX-License-Identifier: MIT */
/* The straight line that fits a value over time best, by least squares. All zeroes has no point. */
#ifndef PROFILE_TREND_H
#define PROFILE_TREND_H

#include <stdint.h>

/* The line must account for this part of the value's variance. */
#define TREND_STEADY 0.9

struct trend {
	int64_t start; /* times count from here, so that their squares keep their precision */
	double count, time, value, time_time, time_value, value_value;
};

static inline void trend_add(struct trend *trend, int64_t when, double value)
{
	double time;

	if (!trend->count)
		trend->start = when;
	time = (double)(when - trend->start);
	trend->count++;
	trend->time += time;
	trend->value += value;
	trend->time_time += time * time;
	trend->time_value += time * value;
	trend->value_value += value * value;
}

/* Zero unless the values keep to a line. */
static inline double trend_slope(const struct trend *trend)
{
	double times = trend->count * trend->time_time - trend->time * trend->time;
	double values = trend->count * trend->value_value - trend->value * trend->value;
	double both = trend->count * trend->time_value - trend->time * trend->value;

	return times > 0 && both * both > TREND_STEADY * times * values ? both / times : 0;
}

#endif
