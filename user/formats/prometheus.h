/* SPDX-License-Identifier: MIT */
/*
 * Prints the figures of a running recording in Prometheus's text format, version 0.0.4.
 * docs/reference/metrics.md lists the metrics.
 */
#ifndef FORMATS_PROMETHEUS_H
#define FORMATS_PROMETHEUS_H

#include <stdio.h>

#include "analysis/live_findings.h"
#include "profile/meter.h"

#define PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* What the text begins with. */
#define PROMETHEUS_OPENING "# HELP stagetrace_"

/* Figures about the recorder itself, rather than the pipeline. */
struct tracer_figures {
	int64_t now;
	uint64_t events;
	uint64_t lost_to_buffers, lost_to_slow_disk, lost_to_full_disk;
	uint64_t lost_to_limits, lost_unreadable;
	int64_t blind_time;
	uint64_t triggers, files;
	uint64_t processes;
	bool disk_is_full;
};

/* The rows of one user's programs. */
struct user_meter {
	const struct meter *meter;
	const char *user; /* goes in front of each pipeline, unless it is empty */
	const struct profile *profile; /* for its paths, or NULL */
	const struct current_findings *findings; /* or NULL */
};

/*
 * Print the metrics of @count @meters. Gauges are taken from the first only. Returns 0 or -ENOMEM.
 * A failed write shows in ferror().
 */
int prometheus_print(FILE *out, const struct user_meter *meters, size_t count,
		     const struct tracer_figures *tracer);

#endif
