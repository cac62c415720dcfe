/* SPDX-License-Identifier: MIT */
/* A profile's figures, arranged as a report shows them. docs/profiles.md defines each one. */
#ifndef PROFILE_SUMMARY_H
#define PROFILE_SUMMARY_H

#include "model/event.h"

/* What one cause cost a row. */
struct loss {
	uint64_t frames, packets;
};

/* Times are milliseconds. A figure without data is NAN. */
struct figures {
	uint64_t counter, completed, dropped, ongoing, unknown, unmatched, late;
	uint64_t timed, repeated;
	bool hides_drops; /* so @dropped and @counter hold only what was seen */
	struct loss losses[CAUSE_COUNT]; /* their frames add up to @dropped */
	double latency, minimum_latency, maximum_latency;
	double p50_latency, p90_latency, p99_latency, p999_latency;
	double fps, capacity_fps, utilization, longest_stall;
	double running_time, cpu_wait_time, blocked_time;
	double cycles, user_cycles; /* for each frame */
};

struct stream_summary {
	const char *name;
	struct figures figures;
};

struct process_summary {
	const char *name;
	uint32_t stage;
	uint32_t flags; /* enum stage_flag */
	const char *factory, *bin; /* as in struct stage_name */
	struct figures figures;
	struct stream_summary *streams; /* by name, with numbers in numeric order */
	size_t stream_count;
};

struct module_summary {
	const char *name;
	struct process_summary *processes; /* in flow order */
	size_t process_count;
};

struct gauge_summary {
	const char *name, *unit;
	uint64_t samples;
	double mean;
	int64_t minimum, maximum, last;
};

struct pipeline_summary {
	const char *name;
	struct module_summary *modules; /* in flow order */
	size_t module_count;
	struct process_summary *overall; /* or NULL */
	struct gauge_summary *gauges; /* those with a value in the window */
	size_t gauge_count;
	const char *bottleneck; /* a module's name, or NULL */
	char *reason; /* with a bottleneck, the evidence: a sentence, which may quote names */
};

struct summary {
	/* Both within the window. */
	uint64_t events;
	uint64_t lost_events;
	uint64_t probe_gaps; /* times without the probes, in which nothing counted the calls */
	uint64_t uncounted_gaps; /* times in which a process went unrecorded */
	uint64_t pauses; /* times between flight dumps, which the rates leave out */
	struct pipeline_summary *pipelines; /* by name */
	size_t pipeline_count;
};

/* Whether any frame or packet came to the row. */
bool figures_are_used(const struct figures *figures);

/* Leaves it empty. */
void summary_release(struct summary *summary);

#endif
