/* SPDX-License-Identifier: MIT */
/* A set of cycle counters, named as the library names them. Each keeps its own first failure. */
#ifndef CLI_COUNTERS_H
#define CLI_COUNTERS_H

#include <stdbool.h>

#include <stagetrace.h>

#include "base/error.h"
#include "sdk/pmu.h"

struct counter {
	char *name;
	int status;
	bool told;
	uint64_t cycles;
	uint64_t hz;
	const char *origin; /* NULL if @hz is unknown */

	stagetrace_cycles_t *handle;
	struct pmu_counter children; /* in the handle's place, for a command's cycles */
};

/* All zeroes is an empty set. */
struct counters {
	struct counter *items;
	size_t count, capacity;
};

/* Gives 0 or -ENOMEM. */
int counters_add(struct counters *counters, const char *name, size_t length);

/* The timebase, and as much of a task's cycles as we may count. */
int counters_add_defaults(struct counters *counters, struct error *error);

/* Add every counter that works, with its frequency. Fails to say why CPU cycles are not there. */
int counters_discover(struct counters *counters, struct error *error);

/* With @children, "task" is whatever programs we start, and not ourselves. */
void counters_open(struct counters *counters, bool children);
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);
void counters_release(struct counters *counters);

/* "timebase", "cpu" or "device". */
const char *counter_kind(const struct counter *counter);

/* True once for a counter that has failed, with the reason. */
bool counter_complain(struct counter *counter, struct error *error);

#endif
