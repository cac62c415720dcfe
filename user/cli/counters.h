/* SPDX-License-Identifier: MIT */
/*
 * The cycle counters that `stagetrace cycles` lists or reads. They have the names that
 * stagetrace_cycles_open() takes. Each counter remembers its own first error.
 */
#ifndef CLI_COUNTERS_H
#define CLI_COUNTERS_H

#include <stdbool.h>

#include <stagetrace.h>

#include "base/error.h"
#include "sdk/pmu.h"

struct counter {
	char *name;
	int status;
	bool reported;
	uint64_t cycles;
	uint64_t hz;
	const char *origin; /* NULL if @hz is unknown */

	stagetrace_cycles_t *handle;
	struct pmu_counter children; /* used instead of @handle to count a child command */
};

/* All zeroes is an empty set. */
struct counters {
	struct counter *items;
	size_t count, capacity;
};

/* Gives 0 or -ENOMEM. */
int counters_add(struct counters *counters, const char *name, size_t length);

/* Add "timebase" and "task", or "task:user" if we may count only the cycles in user mode. */
int counters_add_defaults(struct counters *counters, struct error *error);

/*
 * Add every counter that can be opened, with its frequency. If CPU cycles cannot be counted, the
 * other counters are still added, and the error says why.
 */
int counters_discover(struct counters *counters, struct error *error);

/* With @children, the counter "task" counts the programs that we start, and not this process. */
void counters_open(struct counters *counters, bool children);
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);
void counters_release(struct counters *counters);

/* "timebase", "cpu" or "device". */
const char *counter_kind(const struct counter *counter);

/* If the counter has failed and that is not yet reported, fill @error and return true. */
bool counter_take_error(struct counter *counter, struct error *error);

#endif
