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

/* A place in a recording, which may go on from one dump to the next. */
struct trace_place {
	uint32_t recording;
	uint64_t sequence, tally;
};

/* The time that a trace holds of one recording, on that recording's clock. */
struct trace_piece {
	char boot_id[40];
	uint32_t recording;
	int64_t from, to;
};

#define TRACE_USER_SIZE 33
#define TRACE_UNFOUND_SIZE 256

/* All zeroes is "nothing known". */
struct trace_info {
	/* Of the recording. In a file that was not closed, @end is the last moment that it covers.
	 */
	struct clock_pair start, end;
	int64_t stretched; /* how far trace_stretch() has moved the start back */
	/* By origin, how far each board's wall clock may have been off, in ns; zero if unknown. */
	int64_t clock_errors[UINT8_MAX + 1];
	/* Untrusted text, like names. Empty if unknown. */
	char boot_id[40];
	char host[72];
	char command[1024];
	char options[8192]; /* those in force, as a config file */
	char trigger[512]; /* why a flight recorder wrote the dump */
	char user[TRACE_USER_SIZE]; /* whose programs it holds, if those were kept apart */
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
	/*
	 * Likewise, or NULL: leave out what it can that has no bearing on the frames that end in
	 * (@from, @to].
	 */
	int (*focus)(struct trace *trace, int64_t from, int64_t to, struct error *error);
	/* NULL unless it may hold several recordings: give the next. *@position starts as zero. */
	bool (*piece)(struct trace *trace, size_t *position, struct trace_piece *piece);
	void (*close)(struct trace *trace);
};

/* Focus @trace, if it can be, on a window of a clock that is @shift ahead of its own. */
int trace_focus(struct trace *trace, int64_t from, int64_t to, int64_t shift, struct error *error);

void trace_remark(struct trace_info *info, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* An error bound of a clock as a file gives it, or zero for one that makes no sense. */
static inline int64_t trace_clock_error(int64_t ns)
{
	return ns > 0 && ns <= EVENT_TIME_LIMIT ? ns : 0;
}

/* Copy what says what was recorded, and where. */
void trace_describe(struct trace_info *info, const struct trace_info *from);

/* Add what is wrong with a @part. With its @name, the remarks say that it is that part. */
void trace_add_flaws(struct trace_info *info, const struct trace_info *part, const char *name);

/* Move the start back to @time, if that is earlier. */
void trace_start_by(struct trace_info *info, int64_t time);

/* When the recorder started, whatever has stretched the trace since. */
static inline int64_t trace_began(const struct trace_info *info)
{
	return info->start.monotonic + info->stretched;
}

/* A caller's spans may lie before the recording began. Loads do not count, since they always do. */
void trace_stretch(struct trace_info *info, const struct names *names, const struct event *events,
		   size_t count);

#endif
