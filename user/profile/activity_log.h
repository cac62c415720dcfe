/* SPDX-License-Identifier: MIT */
/*
 * What each thread did over time: its work in each stage, its waits, and its use of the CPU.
 *
 * Time is cut into slices of about half a second. When there are too many, the two neighbours that
 * are most alike become one. So a steady week takes one slice, and a bad minute in it keeps its
 * own.
 */
#ifndef PROFILE_ACTIVITY_LOG_H
#define PROFILE_ACTIVITY_LOG_H

#include "base/util.h"
#include "model/event.h"

#define SLICE_LENGTH (500 * NS_PER_MS)
#define MAX_SLICES 96
#define NO_STAGE UINT32_MAX

/* What an item measures. A value below ACTIVITY_WORK is a wait, and is its enum wait_reason. */
enum activity_kind {
	ACTIVITY_WORK = WAIT_REASON_COUNT,
	ACTIVITY_CPU,
	ACTIVITY_CPU_WAIT,
	ACTIVITY_THROTTLED,
	/*
	 * The length of the sampling periods that the three kinds above were measured over. Its
	 * item also carries EVENT_WATCHED, and the stage in which the sample found the thread.
	 */
	ACTIVITY_SAMPLED,
	/*
	 * The remaining kinds belong to a stage, and have no thread. Frames and drops are counts.
	 */
	ACTIVITY_FRAMES,
	ACTIVITY_DROPS,
	ACTIVITY_LEVEL, /* of a gauge of throttling or frequency, times the slice's length */
};

struct activity {
	uint32_t thread, stage, waker;
	uint8_t kind;
	uint8_t flags; /* those of its events */
	double amount; /* ns, or a count */
};

struct slice {
	int64_t from, to;
	struct activity *items;
	size_t count, capacity;
	size_t sorted; /* the first @sorted items are in order, and have no duplicates */
	bool has_gap; /* events were lost */
	double difference; /* from the next slice, or negative if that is not known yet */
};

/* All zeroes is an empty log. The first slice starts at the first wait or CPU sample. */
struct activity_log {
	struct slice slices[MAX_SLICES]; /* the last is being filled */
	size_t count;
};

#endif
