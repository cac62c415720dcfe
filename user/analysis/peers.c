// SPDX-License-Identifier: MIT
#include "analysis/peers.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/names.h"

/* Of two streams that differ, either may be the odd one. */
#define MIN_PEERS 3
#define MIN_FRAMES 10

static bool is_word_at(const char *text, const char *at, const char *word, size_t length)
{
	return length && !strncmp(at, word, length) && !isalpha((unsigned char)at[length]) &&
	       (at == text || !isalpha((unsigned char)at[-1]));
}

/* "decode_door" and "decode_yard" do one job, as do "avdec_h264-0" and "avdec_h264-1". */
static uint64_t job_of(const char *module, const struct process_summary *process)
{
	const char *source = process->stream_count == 1 ? process->streams->name : "";
	size_t length = strcspn(source, ":/"), kept = 0;
	char stem[NAMES_MAX_LENGTH + 1];

	for (const char *at = module; *at && kept < NAMES_MAX_LENGTH; at++) {
		if (is_word_at(module, at, source, length))
			at += length - 1;
		else if (!isdigit((unsigned char)*at))
			stem[kept++] = *at;
	}
	stem[kept] = '\0';
	return hash_text(hash_text(1, stem), process->name);
}

static void passage_measure(struct passage *passage)
{
	const struct figures *figures = &passage->stream->figures;
	double frames = (double)figures->completed, *own = passage->own;

	for (int i = 0; i < MEASURE_COUNT; i++)
		own[i] = NAN;
	if (figures->counter >= MIN_FRAMES && !figures->hides_drops)
		own[MEASURE_DROPS] = (double)figures->dropped / (double)figures->counter;
	if (figures->completed < MIN_FRAMES)
		return;
	own[MEASURE_WORK] = 1000 / figures->capacity_fps;
	own[MEASURE_MEDIAN] = figures->p50_latency;
	own[MEASURE_MAXIMUM] = figures->maximum_latency;
	own[MEASURE_STALL] = figures->longest_stall;
	own[MEASURE_FRAMES] = frames;
	own[MEASURE_LIFE] = 1000 * (frames - 1) / figures->fps;
	if (own[MEASURE_LIFE] > figures->longest_stall)
		own[MEASURE_RATE] =
			1000 * (frames - 2) / (own[MEASURE_LIFE] - figures->longest_stall);
}

static void peers_add(struct peers *peers, const char *module,
		      const struct process_summary *process)
{
	uint64_t job = job_of(module, process);

	if (process->flags & (STAGE_LOAD | STAGE_NESTED))
		return;
	for (size_t i = 0; i < process->stream_count; i++, peers->count++) {
		peers->passages[peers->count] = (struct passage){
			.stream = &process->streams[i],
			.module = module,
			.is_queue = !strcmp(process->name, NAMES_QUEUE_PROCESS),
			.has_pieces = process->flags & STAGE_PIECES,
			.order = peers->count,
			.job = job,
		};
		passage_measure(&peers->passages[peers->count]);
	}
}

static int by_job(const void *left, const void *right)
{
	const struct passage *a = left, *b = right;

	return COMPARE(a->job, b->job) ?: COMPARE(a->order, b->order);
}

static int by_stream(const void *left, const void *right)
{
	const struct passage *a = left, *b = right;

	return strverscmp(a->stream->name, b->stream->name) ?: COMPARE(a->order, b->order);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

size_t peers_stream_length(const struct peers *peers, size_t first)
{
	const struct passage *passages = peers->passages;
	size_t past = first + 1;

	while (past < peers->count &&
	       !strcmp(passages[past].stream->name, passages[first].stream->name))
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
		passages[i].job += (family * 0x9e3779b97f4a7c15ULL) ^ repeats;
	}
}

/* @values is scratch. */
static void job_find_usual(struct passage *passages, size_t count, double *values)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		double usual = NAN;
		size_t known = 0;

		for (size_t i = 0; i < count; i++)
			if (isfinite(passages[i].own[measure]))
				values[known++] = passages[i].own[measure];
		if (known >= MIN_PEERS) {
			qsort(values, known, sizeof(*values), by_value);
			usual = values[(measure < MEASURE_FRAMES ? known : known - 1) / 2];
		}
		for (size_t i = 0; i < count; i++)
			passages[i].usual[measure] = usual;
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
			if (passages[i + length].job != passages[i].job)
				break;
		job_find_usual(passages + i, length, scratch);
	}
	qsort(passages, peers->count, sizeof(*passages), by_stream);
}

int peers_compare(const struct pipeline_summary *pipeline, struct peers *peers)
{
	const struct module_summary *modules = pipeline->modules;
	size_t room = 1;
	double *scratch;

	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < modules[i].process_count; j++)
			room += modules[i].processes[j].stream_count;
	*peers = (struct peers){ .passages = calloc(room, sizeof(*peers->passages)) };
	scratch = calloc(room, sizeof(*scratch));
	if (!peers->passages || !scratch) {
		free(scratch);
		return -ENOMEM;
	}
	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < modules[i].process_count; j++)
			peers_add(peers, modules[i].name, &modules[i].processes[j]);
	peers_match(peers, scratch);
	free(scratch);
	return 0;
}
