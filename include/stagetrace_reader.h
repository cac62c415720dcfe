/* SPDX-License-Identifier: MIT */
/*
 * libstagetrace-reader: read, merge, profile and convert traces.
 *
 *	struct stagetrace_trace *trace = stagetrace_trace_new();
 *	struct stagetrace_profile *profile;
 *
 *	if (stagetrace_trace_add_file(trace, "run.stg") ||
 *	    stagetrace_trace_profile(trace, &profile))
 *		errx(1, "%s", stagetrace_trace_error(trace));
 *
 * A function that gives an int gives 0, or a negative errno and leaves a message for
 * stagetrace_trace_error(). Nothing prints. A trace is for one thread at a time. Each function that
 * frees something takes NULL. Names are untrusted bytes.
 */
#ifndef STAGETRACE_READER_H
#define STAGETRACE_READER_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Any number of dumps, directories of slices and Chrome traces, merged onto one clock. */
struct stagetrace_trace;

/* An empty one, or NULL when out of memory. */
struct stagetrace_trace *stagetrace_trace_new(void);
void stagetrace_trace_free(struct stagetrace_trace *trace);

/* Make it empty again, with nothing selected. */
void stagetrace_trace_reset(struct stagetrace_trace *trace);

/* One line on the latest failure. */
const char *stagetrace_trace_error(const struct stagetrace_trace *trace);

/* What the latest profile or write found to be missing or doubtful, a line each; or "". */
const char *stagetrace_trace_warnings(const struct stagetrace_trace *trace);

/*
 * Add a dump, a directory of slices, or Chrome trace JSON, plain or gzipped. JSON is parsed now and
 * kept in memory; a dump stays open and is read at each use. After a failure the trace is as it
 * was.
 */
int stagetrace_trace_add_file(struct stagetrace_trace *trace, const char *path);

/* The same for @size bytes in memory, which are copied. */
int stagetrace_trace_add_string(struct stagetrace_trace *trace, const char *data, size_t size);

/* Add all that @other holds, but not its selection. @other is unchanged, and may then be freed. */
int stagetrace_trace_merge(struct stagetrace_trace *trace, const struct stagetrace_trace *other);

/* Move what was added as number @index, from 0, by @ns after its clock has been aligned. */
int stagetrace_trace_offset(struct stagetrace_trace *trace, size_t index, int64_t ns);

#define STAGETRACE_UNSET (-1)

/* Start from STAGETRACE_SELECT_ALL. */
struct stagetrace_selection {
	size_t size; /* of this struct */
	/* The frames that end in (@from, @to], in ns from the start; or in the @last ns. */
	int64_t from, to, last;
	/* Or those that end in these iterations, from 1, of the stage @step (NULL for OVERALL). */
	int64_t first_iteration, last_iteration;
	const char *step;
	/* Each is NULL for all, or names or shell patterns with commas between them. */
	const char *pipeline, *module, *stream, *device;
};

#define STAGETRACE_SELECT_ALL                                                                   \
	{                                                                                       \
		sizeof(struct stagetrace_selection), STAGETRACE_UNSET, STAGETRACE_UNSET,        \
			STAGETRACE_UNSET, STAGETRACE_UNSET, STAGETRACE_UNSET, NULL, NULL, NULL, \
			NULL, NULL                                                              \
	}

/* Narrow every later profile and write to @selection, which is copied. NULL selects all. */
int stagetrace_trace_select(struct stagetrace_trace *trace,
			    const struct stagetrace_selection *selection);

enum stagetrace_format {
	STAGETRACE_CHROME, /* a timeline, as `stagetrace export` writes it */
	STAGETRACE_CNSTREAM, /* the same in CNStream's shape */
	STAGETRACE_REPORT_TEXT, /* the profile, as `stagetrace report` prints it */
	STAGETRACE_REPORT_JSON,
	STAGETRACE_REPORT_CSV,
	STAGETRACE_REPORT_HTML,
	STAGETRACE_REPORT_GAUGE_CSV,
	STAGETRACE_REPORT_FOLDED /* call stacks, as flame graph tools read them */
};

/* Have reports list each stream, if @streams is not 0, and the @slowest frames, up to 1,000. */
int stagetrace_trace_detail(struct stagetrace_trace *trace, int streams, size_t slowest);

/* Have the text report show every row, if @all is not 0, as `stagetrace report --all` does. */
void stagetrace_trace_unfold(struct stagetrace_trace *trace, int all);

/*
 * Have every later profile, and every report in text or JSON, predict the effect of @change, as
 * `stagetrace report --what-if` does: "detect=2x", "detect=8ms" or "detect=3workers". Each call
 * adds one, and NULL takes them all back. A malformed one gives -EINVAL now. One that names no
 * stage of the trace makes the profile or the report fail with -ENOENT.
 */
int stagetrace_trace_what_if(struct stagetrace_trace *trace, const char *change);

/* Write to @out and flush it. */
int stagetrace_trace_write(struct stagetrace_trace *trace, enum stagetrace_format format,
			   FILE *out);

/* Write to a string that the caller frees. @size, if not NULL, gets its length. */
int stagetrace_trace_to_string(struct stagetrace_trace *trace, enum stagetrace_format format,
			       char **text, size_t *size);

/* Write a file that only its owner can read. It replaces any at @path, whole or not at all. */
int stagetrace_trace_to_file(struct stagetrace_trace *trace, enum stagetrace_format format,
			     const char *path);

/* In place of a count that nobody knows, where a JSON report has null. */
#define STAGETRACE_UNKNOWN_COUNT UINT64_MAX

/*
 * As in a JSON report. Times are milliseconds, and a figure without data is NAN. For a stage that
 * can drop frames unseen, @dropped and @counter are STAGETRACE_UNKNOWN_COUNT.
 */
struct stagetrace_figures {
	uint64_t counter, completed, dropped, ongoing, unknown, unmatched, late;
	double latency, minimum_latency, maximum_latency;
	double p50_latency, p90_latency, p99_latency, p999_latency;
	double fps, capacity_fps, utilization, longest_stall;
};

struct stagetrace_stream_profile {
	const char *stream_name;
	struct stagetrace_figures figures;
};

struct stagetrace_process_profile {
	const char *process_name;
	struct stagetrace_figures figures;
	const struct stagetrace_stream_profile *stream_profiles;
	size_t stream_count;
};

struct stagetrace_module_profile {
	const char *module_name;
	const struct stagetrace_process_profile *process_profiles;
	size_t process_count;
};

struct stagetrace_pipeline_profile {
	const char *pipeline_name;
	const struct stagetrace_module_profile *module_profiles; /* in the order of the flow */
	size_t module_count;
	const struct stagetrace_process_profile *overall_profile; /* or NULL */
	const char *bottleneck, *reason; /* a module's name and the evidence, or both NULL */
};

struct stagetrace_profile {
	double duration;
	uint64_t events, lost_events;
	const struct stagetrace_pipeline_profile *pipeline_profiles;
	size_t pipeline_count;
};

/* The profile of the selection. It does not depend on the trace, and the caller frees it. */
int stagetrace_trace_profile(struct stagetrace_trace *trace, struct stagetrace_profile **profile);
void stagetrace_profile_free(struct stagetrace_profile *profile);

/*
 * Any figure by its name in a JSON report, also those that the struct lacks, such as "cycles" and
 * "timed". @figures points into @profile. NAN without data, or for an unknown name.
 */
double stagetrace_profile_figure(const struct stagetrace_profile *profile,
				 const struct stagetrace_figures *figures, const char *name);

/*
 * The frames that a stage or a stream lost to one cause. @frames is NAN if none was seen to be
 * lost, but the stage can drop frames unseen.
 */
struct stagetrace_loss {
	const char *cause; /* as in a JSON report, such as "network" */
	double frames;
	uint64_t packets;
};

/*
 * The loss number @index, from 0, of @figures, or NULL past the last. It lasts as long as @profile.
 */
const struct stagetrace_loss *stagetrace_profile_loss(const struct stagetrace_profile *profile,
						      const struct stagetrace_figures *figures,
						      size_t index);

/* A stage's "factory", "bin" or "counts", as in a JSON report. NULL if it has none. */
const char *stagetrace_profile_property(const struct stagetrace_profile *profile,
					const struct stagetrace_process_profile *process,
					const char *name);

struct stagetrace_place {
	const char *pipeline_name, *module_name;
};

/*
 * As in a JSON report. Each string but @kind, @text and @advice may be NULL. It may gain members.
 */
struct stagetrace_finding {
	const char *kind, *cause;
	const char *pipeline_name, *module_name, *stream_name;
	double from, to; /* ms from the start */
	const struct stagetrace_place *chain; /* the stages that wait for one another */
	size_t chain_length;
	const char *text, *advice;
	/*
	 * For a bottleneck: the highest rate that fixing it can give, or NAN, and the module that
	 * would then be the bottleneck.
	 */
	double gain_fps;
	const char *gain_bottleneck;
};

/* The finding number @index, from 0 for the root cause, or NULL. It lasts as long as @profile. */
const struct stagetrace_finding *
stagetrace_profile_finding(const struct stagetrace_profile *profile, size_t index);

/* As in a JSON report. A figure that is not predicted is NAN, and any string may be NULL. */
struct stagetrace_what_if {
	double fps, latency, dropped_share;
	const char *bottleneck; /* a module's name */
	const char *limit, *remarks; /* in words */
	const char *refusal; /* why there is no prediction, if there is none */
};

/* NULL unless stagetrace_trace_what_if() has named a change. It lasts as long as @profile. */
const struct stagetrace_what_if *
stagetrace_profile_what_if(const struct stagetrace_profile *profile);

/* A value that changes over time: a sampler's, a device's, or a counter in JSON. */
struct stagetrace_gauge {
	const char *pipeline_name, *gauge_name, *unit;
	uint64_t samples;
	double mean;
	int64_t minimum, maximum, last;
};

/* The gauge number @index, from 0, or NULL past the last. It lasts as long as @profile. */
const struct stagetrace_gauge *stagetrace_profile_gauge(const struct stagetrace_profile *profile,
							size_t index);

/*
 * A stage on a path, with the mean time that frames spend in it. For the time between two stages,
 * the module and the process are NULL.
 */
struct stagetrace_path_part {
	const char *pipeline_name, *module_name, *process_name;
	double latency;
};

/*
 * The way from one source to one final sink, as in a JSON report. Later versions may add members.
 */
struct stagetrace_path {
	const char *stream_name;
	struct stagetrace_path_part from, to; /* with no latency */
	struct stagetrace_figures figures;
	const struct stagetrace_path_part *parts; /* their latencies add up to the path's */
	size_t part_count;
	int open_start, open_end; /* frames come from, or go on to, somewhere outside the trace */
	double clock_error; /* 0 on one board, and NAN if it ends on another with no known bound */
};

/* The path number @index, from 0, or NULL past the last. It lasts as long as @profile. */
const struct stagetrace_path *stagetrace_profile_path(const struct stagetrace_profile *profile,
						      size_t index);

/*
 * A recording of the calling process, by a thread of its own, of what it marks with libstagetrace.
 * Any thread may ask for its profile or trace. A process has one recorder at a time, so this and
 * `stagetrace record` exclude each other. It does not go on in the child of a fork().
 */
struct stagetrace_live;

/*
 * Start, and keep the latest @kept_events, at 40 bytes each, for stagetrace_trace_add_live().
 * Gives 0 or a negative errno, such as -EBUSY if there is a recorder already.
 */
int stagetrace_live_start(struct stagetrace_live **live, size_t kept_events);
void stagetrace_live_stop(struct stagetrace_live *live);

/* The profile of all events from the start until this call. Gives 0 or a negative errno. */
int stagetrace_live_profile(struct stagetrace_live *live, struct stagetrace_profile **profile);

/* Add a copy of the events that are kept, to select from or to write. */
int stagetrace_trace_add_live(struct stagetrace_trace *trace, struct stagetrace_live *live);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
