// SPDX-License-Identifier: MIT
#include "sdk/timebase.h"

#include <stdio.h>
#include <string.h>

#include "sdk/counter.h"
#include "uapi/linux/stagetrace.h"

#define CLOCKSOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"
#define NS_PER_S 1000000000
#define MEASURE_NS 20000000

/* The kernel takes the TSC off this list when it finds that it halts, or differs between CPUs. */
bool stagetrace__timebase_is_counter(void)
{
	bool listed = false;
	char name[64];
	FILE *file;

#ifdef __aarch64__
	/* The architecture guarantees a fixed rate that all CPUs agree on. */
	return true;
#endif
	file = COUNTER_PRESENT ? fopen(CLOCKSOURCES, "re") : NULL;
	if (!file)
		return false;
	while (!listed && fscanf(file, "%63s", name) == 1)
		listed = !strcmp(name, COUNTER_CLOCKSOURCE);
	fclose(file);
	return listed;
}

uint64_t stagetrace__timebase_read(bool is_counter)
{
	struct timespec now;

	if (is_counter) {
		counter_fence();
		return counter_read();
	}
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

/*
 * Read the counter between two reads of the clock. Of a few tries, keep the one whose two clock
 * values are closest.
 */
static void timebase_sample(uint64_t *ticks, uint64_t *time)
{
	uint64_t tightest = UINT64_MAX;

	for (int attempt = 0; attempt < 8; attempt++) {
		uint64_t before = stagetrace__timebase_read(false);
		uint64_t now = stagetrace__timebase_read(true);
		uint64_t width = stagetrace__timebase_read(false) - before;

		if (width < tightest) {
			tightest = width;
			*ticks = now;
			*time = before + width / 2;
		}
	}
}

static uint64_t timebase_measure(void)
{
	uint64_t first_ticks = 0, first_time = 0, ticks = 0, time = 0;

	timebase_sample(&first_ticks, &first_time);
	do {
		nanosleep(&(struct timespec){ .tv_nsec = MEASURE_NS }, NULL);
		timebase_sample(&ticks, &time);
	} while (time - first_time < MEASURE_NS);
	return (double)(ticks - first_ticks) * NS_PER_S / (double)(time - first_time);
}

uint64_t stagetrace__timebase_frequency(bool is_counter, uint32_t *origin)
{
	uint64_t hz = 0;

	if (!is_counter) {
		*origin = STAGETRACE_ORIGIN_CLOCK;
		return NS_PER_S;
	}
#ifdef __aarch64__
	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
#endif
	*origin = hz ? STAGETRACE_ORIGIN_REGISTER : STAGETRACE_ORIGIN_MEASURED;
	return hz ?: timebase_measure();
}
