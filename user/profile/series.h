/* SPDX-License-Identifier: MIT */
/*
 * The latencies of each stage's and each path's frames over time, from which a diff tells noise
 * from change. In a long trace, each point stands for a run of frames and keeps the latency of one
 * of them, chosen at random, so that memory is bounded.
 */
#ifndef PROFILE_SERIES_H
#define PROFILE_SERIES_H

#include "lineage/route.h"
#include "profile/profile.h"

#define SERIES_POINTS 1024

struct series_point {
	float latency; /* ns, or NAN if the frame was not timed */
	float end; /* of the last frame that it stands for, in ns after the row's first */
};

struct series_row {
	struct series_point *points;
	size_t count, capacity;
	uint64_t frames;
	uint64_t stride; /* the frames that each point stands for; the last may have fewer */
	int64_t first_end;
	uint32_t thread; /* that ended its latest frame */
	double cpu_wait; /* of its threads, in ns for each frame; see series_finish() */
};

/* To initialize, set @names and @window and zero the rest. */
struct series {
	const struct names *names;
	struct window window;

	struct series_row *stages; /* by id */
	size_t capacity;
	struct table paths; /* by their source, its stream, and their sink */
	struct table threads; /* by id, how long each has waited for a CPU */
	struct table stage_threads; /* the pairs of a stage and a thread */
	int status; /* 0 or -ENOMEM */
};

/* A visit_observer.see. Of a stage that reports its own time, it keeps that and not its waits. */
void series_see(void *series, const struct visit *frame);

/* A route_observer.see. */
void series_see_route(void *series, const struct route *route);

/* An event_sink.write, for the threads' CPU times. */
int series_write(void *series, const struct event *events, size_t count);

/* After the last event. */
void series_finish(struct series *series);

/* Each is NULL if no frame ended there. */
const struct series_row *series_of(const struct series *series, uint32_t stage);
const struct series_row *series_of_path(const struct series *series,
					const struct path_summary *path);

void series_release(struct series *series);

#endif
