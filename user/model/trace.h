/* SPDX-License-Identifier: MIT */
/* What is known of a trace beside its names and its events. All zeroes is "nothing". */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include <stdbool.h>
#include <stdint.h>

/* One moment on both clocks, in ns. */
struct clock_pair {
	int64_t monotonic;
	int64_t wall; /* since 1970, or zero if unknown */
};

/* The stretches of a file that could not be read. */
struct trace_damage {
	uint64_t places;
	uint64_t bytes;
	uint64_t first_offset;
	/* Some of them held events, and nothing tells how many. */
	bool uncounted;
};

struct trace_info {
	/* Of the recording. In a file that was not closed, @end is the last moment that it covers.
	 */
	struct clock_pair start, end;
	/* Untrusted text, like names. Empty if unknown. */
	char boot_id[40];
	char host[72];
	char command[1024];
	/* The recorder was killed or is still running, or the file was cut. */
	bool unfinished;
	struct trace_damage damage;
	/* Events of kinds that a later version added, which were passed over. */
	uint64_t foreign_events;
};

#endif
