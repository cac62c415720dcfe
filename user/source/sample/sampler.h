/* SPDX-License-Identifier: MIT */
/*
 * The state of one sampler, and the helpers with which it reads files and reports gauges. Private
 * to sample/.
 */
#ifndef SOURCE_SAMPLE_SAMPLER_H
#define SOURCE_SAMPLE_SAMPLER_H

#include <stdio.h>

#include "model/names.h"
#include "source/sample/sample_settings.h"
#include "source/source.h"

/*
 * The most gauges of a sampler in a whole recording, so that network interfaces that come and go
 * cannot use up the names.
 */
#define SAMPLER_MAX_GAUGES 512

struct reading {
	uint32_t stage;
	double value;
	bool fresh;
};

struct total {
	uint64_t key, value;
};

struct totals {
	struct total *items;
	size_t count, capacity;
};

struct sampler {
	enum sampler_id id;
	const char *name;
	const char *root; /* a prefix for the paths in /proc and /sys */
	struct names *names; /* NULL during the trial sample, which only counts in @found */
	struct process_lister processes;
	size_t found;
	bool denied; /* a file exists, but this user may not read it */
	bool over_limit; /* a gauge was left out for SAMPLER_MAX_GAUGES */

	int64_t period, due, sampled_at;
	double elapsed; /* seconds since the previous sample */
	struct table readings; /* by name and unit */
	struct totals totals, old_totals;
	struct sensor *sensors;
	size_t sensor_count, sensor_capacity;
};

#define SAMPLER_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

/* Add @value to this sample of a gauge. */
void sampler_add(struct sampler *sampler, double value, const char *unit, const char *name, ...)
	SAMPLER_FORMAT(4);

/* Make this sample of a gauge at least @value. */
void sampler_raise(struct sampler *sampler, double value, const char *unit, const char *name, ...)
	SAMPLER_FORMAT(4);

/*
 * How much a running total has grown since the previous sample. NAN the first time and after a
 * reset, which sampler_add() passes over. It wraps at @range, unless that is zero.
 */
double sampler_growth(struct sampler *sampler, uint64_t total, uint64_t range, const char *key, ...)
	SAMPLER_FORMAT(4);

/*
 * Like sampler_growth(), for a total that may step back for a while. Only growth past its highest
 * value counts: the totals 10, 8 and 12 give 0 and then 2.
 */
double sampler_rise(struct sampler *sampler, uint64_t total, const char *key, ...)
	SAMPLER_FORMAT(3);

/* The traced processes. There are none while a sampler is only being tried out. */
size_t sampler_list_processes(const struct sampler *sampler, pid_t pids[SAMPLE_MAX_PROCESSES]);

/* A file under the root, or NULL. */
FILE *sampler_open(struct sampler *sampler, const char *path, ...) SAMPLER_FORMAT(2);

/* Start a sample at @now, and then send off what has been added to it. */
void sampler_begin(struct sampler *sampler, int64_t now);
int sampler_flush(struct sampler *sampler, const struct event_sink *sink);

void sampler_release(struct sampler *sampler);

void system_sample_cpu(struct sampler *sampler);
void system_sample_memory(struct sampler *sampler);
void system_sample_network(struct sampler *sampler);
void system_sample_disk(struct sampler *sampler);
void process_sample(struct sampler *sampler);
void cgroup_sample(struct sampler *sampler, pid_t pid, const char *name);
void drm_sample(struct sampler *sampler);

/* Open the files that hold sensors' readings. That is done once, before privileges are dropped. */
void sensors_find(struct sampler *sampler);
void sensors_sample(struct sampler *sampler);
/* Advice on how to enable readings that this board has but does not let us read, or NULL. */
const char *sensors_advise(const struct sampler *sampler);
void sensors_release(struct sampler *sampler);

#endif
