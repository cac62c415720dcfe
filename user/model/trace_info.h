/* SPDX-License-Identifier: MIT */
/* What is known of a trace besides its names and events. */
#ifndef MODEL_TRACE_INFO_H
#define MODEL_TRACE_INFO_H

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

/* A place in a recording, which may go on from one dump to the next. */
struct trace_place {
	uint32_t recording;
	uint64_t sequence, tally;
};

#define TRACE_USER_SIZE 33
#define TRACE_UNFOUND_SIZE 256

/* All zeroes is "nothing known". */
struct trace_info {
	/*
	 * The start and end of the recording. In a file that was not closed, @end is the last
	 * moment that the file covers.
	 */
	struct clock_pair start, end;
	int64_t stretched; /* how far trace_stretch() has moved the start back */
	/* By origin, how far each board's wall clock may have been off, in ns; zero if unknown. */
	int64_t clock_errors[UINT8_MAX + 1];
	/* How many CPUs the traced processes may use, in thousandths; zero if unknown. */
	uint32_t millicores;
	/* Untrusted text, like names. Empty if unknown. */
	char boot_id[40];
	char host[72];
	char command[1024];
	char options[8192]; /* those in force, as a config file */
	char trigger[512]; /* why a flight recorder wrote the dump */
	char user[TRACE_USER_SIZE]; /* set if the recorder wrote a dump for each user */
	char unfound[TRACE_UNFOUND_SIZE]; /* the names of --follow that had matched no process */
	/* The recorder was killed or is still running, or the file was cut. */
	bool unfinished;
	struct trace_damage damage;
	/* Events of kinds that a later version added, which were passed over. */
	uint64_t foreign_events;
	/* Events in JSON that made no sense. */
	uint64_t unusable_events;
	/* Warnings, each a sentence and a newline. Untrusted text. */
	char remarks[2048];
	/* The remarks say which file is unfinished or damaged. */
	bool explained;
	struct trace_place first, last; /* of a dump */
};

#endif
