// SPDX-License-Identifier: MIT
#include "analysis/peers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/names.h"

/* A comparison needs this many streams. If only two differ, either may be the odd one. */
#define MIN_PEERS 3

static void row_measure(struct peer_row *row)
{
	const struct figures *figures = &row->stream->figures;
	double frames = (double)figures->completed, *own = row->own;

	for (int i = 0; i < MEASURE_COUNT; i++)
		own[i] = row->usual[i] = NAN;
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
		peers->rows[peers->count] = (struct peer_row){
			.pipeline = pipeline,
			.stream = &process->streams[i],
			.module = module,
			.stage = process->stage,
			.is_queue = !strcmp(process->name, NAMES_QUEUE_PROCESS),
			.has_pieces = process->flags & STAGE_PIECES,
			.order = peers->count,
			.job = process->role.job,
			.group = hash_mix(process->origin, process->role.by_name ? shape : 0),
		};
		row_measure(&peers->rows[peers->count]);
	}
}

static int by_job(const void *left, const void *right)
{
	const struct peer_row *a = left, *b = right;

	return COMPARE(a->job, b->job)		   ?:
		       COMPARE(a->group, b->group) ?:
						     COMPARE(a->order, b->order);
}

static int compare_streams(const struct peer_row *a, const struct peer_row *b)
{
	return COMPARE(a->pipeline, b->pipeline) ?: strverscmp(a->stream->name, b->stream->name);
}

static int by_stream(const void *left, const void *right)
{
	const struct peer_row *a = left, *b = right;

	return compare_streams(a, b) ?: COMPARE(a->order, b->order);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

size_t peers_stream_length(const struct peers *peers, size_t first)
{
	const struct peer_row *rows = peers->rows;
	size_t past = first + 1;

	while (past < peers->count && !compare_streams(&rows[past], &rows[first]))
		past++;
	return past - first;
}

/*
 * Narrow down which rows are peers. Their streams must start in the same kind of stage, and audio
 * is kept apart from video. If a stream passes several stages with one job, its second queue, say,
 * is compared only with the others' second queues.
 */
static void stream_refine_jobs(struct peer_row *rows, size_t count)
{
	uint64_t family = rows->job + !!strstr(rows->stream->name, ":audio");
	uint64_t previous = 0, repeats = 0;

	qsort(rows, count, sizeof(*rows), by_job);
	for (size_t i = 0; i < count; i++) {
		repeats = rows[i].job == previous ? repeats + 1 : 0;
		previous = rows[i].job;
		rows[i].job = hash_mix(hash_mix(previous, family), repeats);
	}
}

/*
 * Set each measure's usual value to the median of these rows, if enough of them have it. Otherwise
 * the earlier value stays. @values is scratch space.
 */
static void job_find_usual(struct peer_row *rows, size_t count, double *values)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		size_t known = 0;

		for (size_t i = 0; i < count; i++)
			if (isfinite(rows[i].own[measure]))
				values[known++] = rows[i].own[measure];
		if (known < MIN_PEERS)
			continue;
		qsort(values, known, sizeof(*values), by_value);
		for (size_t i = 0; i < count; i++)
			rows[i].usual[measure] =
				values[(measure < MEASURE_FRAMES ? known : known - 1) / 2];
	}
}

/* Peers in a stream's own pipeline are the better ones, if it has enough of them. */
static void job_compare(struct peer_row *rows, size_t count, double *scratch)
{
	size_t length;

	job_find_usual(rows, count, scratch);
	for (size_t i = 0; i < count; i += length) {
		for (length = 1; i + length < count; length++)
			if (rows[i + length].pipeline != rows[i].pipeline)
				break;
		if (length < count)
			job_find_usual(rows + i, length, scratch);
	}
}

static void peers_match(struct peers *peers, double *scratch)
{
	struct peer_row *rows = peers->rows;
	size_t length;

	qsort(rows, peers->count, sizeof(*rows), by_stream);
	for (size_t i = 0; i < peers->count; i += length) {
		length = peers_stream_length(peers, i);
		stream_refine_jobs(rows + i, length);
	}
	qsort(rows, peers->count, sizeof(*rows), by_job);
	for (size_t i = 0; i < peers->count; i += length) {
		for (length = 1; i + length < peers->count; length++)
			if (rows[i + length].job != rows[i].job ||
			    rows[i + length].group != rows[i].group)
				break;
		job_compare(rows + i, length, scratch);
	}
	qsort(rows, peers->count, sizeof(*rows), by_stream);
}

static size_t pipeline_row_count(const struct pipeline_summary *pipeline)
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
		room += pipeline_row_count(&summary->pipelines[i]);
	*peers = (struct peers){ .rows = calloc(room, sizeof(*peers->rows)) };
	scratch = calloc(room, sizeof(*scratch));
	if (!peers->rows || !scratch) {
		free(scratch);
		return -ENOMEM;
	}
	for (size_t i = 0; i < summary->pipeline_count; i++)
		peers_add_pipeline(peers, &summary->pipelines[i]);
	peers_match(peers, scratch);
	free(scratch);
	return 0;
}
