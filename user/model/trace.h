/* SPDX-License-Identifier: MIT */
/* A stored trace: names, events, and what else is known of it. */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/event.h"
#include "model/names.h"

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

/* All zeroes is "nothing known". */
struct trace_info {
	/* Of the recording. In a file that was not closed, @end is the last moment that it covers.
	 */
	struct clock_pair start, end;
	/* Untrusted text, like names. Empty if unknown. */
	char boot_id[40];
	char host[72];
	char command[1024];
	char options[8192]; /* those in force, as a config file */
	char trigger[512]; /* why a flight recorder wrote the dump */
	/* The recorder was killed or is still running, or the file was cut. */
	bool unfinished;
	struct trace_damage damage;
	/* Events of kinds that a later version added, which were passed over. */
	uint64_t foreign_events;
};

/*
 * Each reader embeds one, and has an open function of its own. The start is known from the first;
 * the names and the rest of the information grow as events are read.
 */
struct trace {
	struct names names;
	struct trace_info info;
	/*
	 * Point *@events at the next ones, with their ids, times and lengths checked. They stay
	 * valid until the next call. Gives their number, 0 at the end, or a negative errno.
	 */
	int (*read)(struct trace *trace, const struct event **events, struct error *error);
	/* Before any read, and only on a file that can seek: look ahead to fill in @info.end. */
	int (*measure)(struct trace *trace, struct error *error);
	void (*close)(struct trace *trace);
};

#endif
