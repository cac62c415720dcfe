// SPDX-License-Identifier: MIT
#include "profile/gauge.h"

#include "base/util.h"

static void gauge_see(struct gauge *gauge, int64_t value)
{
	gauge->minimum = gauge->seen ? MIN(gauge->minimum, value) : value;
	gauge->maximum = gauge->seen ? MAX(gauge->maximum, value) : value;
	gauge->seen = true;
}

void gauge_add(struct gauge *gauge, struct window window, const struct event *sample)
{
	int64_t from = MAX(gauge->time, window.from), to = MIN(sample->time, window.to);
	bool inside = sample->time > window.from && sample->time <= window.to;
	/* A sample that comes out of order counts for the minimum and maximum, but not the mean. */
	bool latest = !gauge->held || sample->time >= gauge->time;

	if (gauge->held && from < to) {
		gauge->area += (double)gauge->value * (double)(to - from);
		gauge->length += (double)(to - from);
		gauge->last = gauge->value;
		gauge_see(gauge, gauge->value);
	}
	if (inside) {
		if (latest || !gauge->seen)
			gauge->last = sample->value;
		gauge->samples++;
		gauge_see(gauge, sample->value);
	}
	if (latest) {
		gauge->held = true;
		gauge->time = sample->time;
		gauge->value = sample->value;
	}
}

bool gauge_summarize(const struct gauge *gauge, struct gauge_summary *summary)
{
	summary->samples = gauge->samples;
	summary->mean = gauge->length > 0 ? gauge->area / gauge->length : (double)gauge->last;
	summary->minimum = gauge->minimum;
	summary->maximum = gauge->maximum;
	summary->last = gauge->last;
	return gauge->seen;
}
