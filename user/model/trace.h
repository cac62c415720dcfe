/* SPDX-License-Identifier: MIT */
/* A stored trace: names, events, and what else is known of it. */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/event.h"
#include "model/names.h"
#include "model/trace_info.h"

/* The stretch of one recording that a trace holds, on that recording's clock. */
struct trace_piece {
	char boot_id[40];
	uint32_t recording;
	int64_t from, to;
	int64_t shift; /* what to add to those to get the trace's own times */
};

/*
 * The interface to a trace in any format. Each reader embeds this struct, and has its own open
 * function. The start time is known as soon as the trace is open. The names and the rest of @info
 * grow as events are read.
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
	 * Also only before any read, and may be NULL. Lets the reader skip events that have no
	 * bearing on the frames that end in (@from, @to].
	 */
	int (*focus)(struct trace *trace, int64_t from, int64_t to, struct error *error);
	/*
	 * Give the next recording in the trace, or false after the last. *@position starts as zero.
	 * NULL for a reader whose trace never holds several recordings.
	 */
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

/* Copy the fields that describe the recording, such as its host, command and options. */
void trace_describe(struct trace_info *info, const struct trace_info *from);

/*
 * Add the flaws of @part, such as damage, to @info. If @name is given, the warnings name the part
 * by it.
 */
void trace_add_flaws(struct trace_info *info, const struct trace_info *part, const char *name);

/* Move the start back to @time, if that is earlier. */
void trace_start_by(struct trace_info *info, int64_t time);

/* When the recorder started, even if trace_stretch() has since moved the trace's start back. */
static inline int64_t trace_began(const struct trace_info *info)
{
	return info->start.monotonic + info->stretched;
}

/*
 * Move the trace's start back to cover spans that ended before the recording began, as those with a
 * caller's own timestamps may. Spans of the load phase are ignored, since they always lie before
 * it.
 */
void trace_stretch(struct trace_info *info, const struct names *names, const struct event *events,
		   size_t count);

#endif
