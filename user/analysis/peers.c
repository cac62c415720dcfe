// SPDX-License-Identifier: MIT
#include "analysis/peers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/names.h"

/* Of two streams that differ, either may be the odd one. */
#define MIN_PEERS 3

static void passage_measure(struct passage *passage)
{
	const struct figures *figures = &passage->stream->figures;
	double frames = (double)figures->completed, *own = passage->own;

	for (int i = 0; i < MEASURE_COUNT; i++)
		own[i] = passage->usual[i] = NAN;
	if (figures->counter >= PEERS_MIN_FRAMES && !figures->hides_drops)
		own[MEASURE_DROPS] = (double)figures->dropped / (double)figures->counter;
	own[MEASURE_FRAMES] = frames;
	own[MEASURE_LIFE] = frames < 2 ? 0 : 1000 * (frames - 1) / figures->fps;
	if (figures->completed < PEERS_MIN_FRAMES)
		return;
	own[MEASURE_WORK] = 1000 / figures->capacity_fps;
	own[MEASURE_MEDIAN] = figures->p50_latency;
	own[MEASURE_MAXIMUM] = figures->maximum_latency;
	own[MEASURE_STALL] = figures->longest_stall;
	if (own[MEASURE_LIFE] > figures->longest_stall)
		own[MEASURE_RATE] =
			1000 * (frames - 2) / (own[MEASURE_LIFE] - figures->longest_stall);
}

/*
 * Boards differ in speed and in how long they were recorded, so each is compared with itself. A
 * name such as "decode" says little, unless the two pipelines are alike throughout.
 */
static void peers_add(struct peers *peers, struct pipeline_summary *pipeline, uint64_t shape,
		      const char *module, const struct process_summary *process)
{
	if (process->flags & (STAGE_LOAD | STAGE_NESTED))
		return;
	for (size_t i = 0; i < process->stream_count; i++, peers->count++) {
		peers->passages[peers->count] = (struct passage){
			.pipeline = pipeline,
			.stream = &process->streams[i],
			.module = module,
			.stage = process->stage,
			.is_queue = !strcmp(process->name, NAMES_QUEUE_PROCESS),
			.has_pieces = process->flags & STAGE_PIECES,
			.order = peers->count,
			.job = process->role.job,
			.scope = hash_mix(process->origin, process->role.by_name ? shape : 0),
		};
		passage_measure(&peers->passages[peers->count]);
	}
}

static int by_job(const void *left, const void *right)
{
	const struct passage *a = left, *b = right;

	return COMPARE(a->job, b->job)		   ?:
		       COMPARE(a->scope, b->scope) ?:
						     COMPARE(a->order, b->order);
}

static int compare_streams(const struct passage *a, const struct passage *b)
{
	return COMPARE(a->pipeline, b->pipeline) ?: strverscmp(a->stream->name, b->stream->name);
}

static int by_stream(const void *left, const void *right)
{
	const struct passage *a = left, *b = right;

	return compare_streams(a, b) ?: COMPARE(a->order, b->order);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

size_t peers_stream_length(const struct peers *peers, size_t first)
{
	const struct passage *passages = peers->passages;
	size_t past = first + 1;

	while (past < peers->count && !compare_streams(&passages[past], &passages[first]))
		past++;
	return past - first;
}

/* Only streams that start alike are peers, and one's second queue is the other's second queue. */
static void stream_refine_jobs(struct passage *passages, size_t count)
{
	uint64_t family = passages->job + !!strstr(passages->stream->name, ":audio");
	uint64_t previous = 0, repeats = 0;

	qsort(passages, count, sizeof(*passages), by_job);
	for (size_t i = 0; i < count; i++) {
		repeats = passages[i].job == previous ? repeats + 1 : 0;
		previous = passages[i].job;
		passages[i].job = hash_mix(hash_mix(previous, family), repeats);
	}
}

/* Where these passages have enough data, they replace what was usual. @values is scratch. */
static void job_find_usual(struct passage *passages, size_t count, double *values)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		size_t known = 0;

		for (size_t i = 0; i < count; i++)
			if (isfinite(passages[i].own[measure]))
				values[known++] = passages[i].own[measure];
		if (known < MIN_PEERS)
			continue;
		qsort(values, known, sizeof(*values), by_value);
		for (size_t i = 0; i < count; i++)
			passages[i].usual[measure] =
				values[(measure < MEASURE_FRAMES ? known : known - 1) / 2];
	}
}

/* Peers in a stream's own pipeline are the better ones, if it has enough of them. */
static void job_compare(struct passage *passages, size_t count, double *scratch)
{
	size_t length;

	job_find_usual(passages, count, scratch);
	for (size_t i = 0; i < count; i += length) {
		for (length = 1; i + length < count; length++)
			if (passages[i + length].pipeline != passages[i].pipeline)
				break;
		if (length < count)
			job_find_usual(passages + i, length, scratch);
	}
}

static void peers_match(struct peers *peers, double *scratch)
{
	struct passage *passages = peers->passages;
	size_t length;

	qsort(passages, peers->count, sizeof(*passages), by_stream);
	for (size_t i = 0; i < peers->count; i += length) {
		length = peers_stream_length(peers, i);
		stream_refine_jobs(passages + i, length);
	}
	qsort(passages, peers->count, sizeof(*passages), by_job);
	for (size_t i = 0; i < peers->count; i += length) {
		for (length = 1; i + length < peers->count; length++)
			if (passages[i + length].job != passages[i].job ||
			    passages[i + length].scope != passages[i].scope)
				break;
		job_compare(passages + i, length, scratch);
	}
	qsort(passages, peers->count, sizeof(*passages), by_stream);
}

static size_t pipeline_passages(const struct pipeline_summary *pipeline)
{
	size_t count = 0;

	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < pipeline->modules[i].process_count; j++)
			count += pipeline->modules[i].processes[j].stream_count;
	return count;
}

static void peers_add_pipeline(struct peers *peers, struct pipeline_summary *pipeline)
{
	const struct module_summary *modules = pipeline->modules;
	uint64_t shape = pipeline_shape(pipeline);

	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < modules[i].process_count; j++)
			peers_add(peers, pipeline, shape, modules[i].name,
				  &modules[i].processes[j]);
}

int peers_compare(struct summary *summary, struct peers *peers)
{
	size_t room = 1;
	double *scratch;

	for (size_t i = 0; i < summary->pipeline_count; i++)
		room += pipeline_passages(&summary->pipelines[i]);
	*peers = (struct peers){ .passages = calloc(room, sizeof(*peers->passages)) };
	scratch = calloc(room, sizeof(*scratch));
	if (!peers->passages || !scratch) {
		free(scratch);
		return -ENOMEM;
	}
	for (size_t i = 0; i < summary->pipeline_count; i++)
		peers_add_pipeline(peers, &summary->pipelines[i]);
	peers_match(peers, scratch);
	free(scratch);
	return 0;
}
