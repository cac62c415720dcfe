// SPDX-License-Identifier: MIT
/*
 * A lost packet is recorded at the stage that missed it, but the frames that it cost are recorded
 * wherever they were dropped. So for each cause, a stream's rows are added up over its pipeline.
 */
#include "formats/report/losses.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/finding.h"
#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "model/cause.h"
#include "model/names.h"

/* More streams than this share a sentence. */
#define MAX_SENTENCES 2

/*
 * What one stream lost to one cause. It starts as the loss in one row, and costs_join() then sums
 * it over the pipeline.
 */
struct cost {
	const struct pipeline_summary *pipeline;
	const char *stream;
	const char *module; /* where most was lost; NULL for the overall row */
	size_t places;
	struct loss loss;
};

struct costs {
	struct cost *list;
	size_t count, capacity;
};

static int costs_add(struct costs *costs, enum drop_cause cause,
		     const struct pipeline_summary *pipeline, const char *module,
		     const struct process_summary *process)
{
	for (size_t i = 0; i < process->stream_count; i++) {
		struct loss loss = process->streams[i].figures.losses[cause];

		/* This stage handles packets, so the "frames" that it drops are packets too. */
		if (process->flags & STAGE_PIECES)
			loss = (struct loss){ .packets = loss.packets ?: loss.frames };
		if (!loss.frames && !loss.packets)
			continue;
		if (array_reserve(costs->list, costs->capacity, costs->count + 1))
			return -ENOMEM;
		costs->list[costs->count++] =
			(struct cost){ pipeline, process->streams[i].name, module, !!module, loss };
	}
	return 0;
}

static int costs_gather(struct costs *costs, enum drop_cause cause,
			const struct pipeline_summary *pipeline)
{
	int err =
		pipeline->overall ? costs_add(costs, cause, pipeline, NULL, pipeline->overall) : 0;

	for (size_t i = 0; i < pipeline->module_count; i++) {
		const struct module_summary *module = &pipeline->modules[i];

		for (size_t j = 0; j < module->process_count && !err; j++)
			err = costs_add(costs, cause, pipeline, module->name,
					&module->processes[j]);
	}
	return err;
}

static int compare_streams(const struct cost *a, const struct cost *b)
{
	return COMPARE(a->pipeline, b->pipeline) ?: strverscmp(a->stream, b->stream);
}

/* A stream's overall row comes last, and its first row is where most packets were missed. */
static int by_stream(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	int order = compare_streams(a, b) ?: COMPARE(!a->module, !b->module);

	order = order ?: COMPARE(b->loss.packets, a->loss.packets);
	order = order ?: COMPARE(b->loss.frames, a->loss.frames);
	return order ?: strcmp(a->module ?: "", b->module ?: "");
}

static int by_size(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	int order = COMPARE(b->loss.frames, a->loss.frames);

	order = order ?: COMPARE(b->loss.packets, a->loss.packets);
	return order ?: compare_streams(a, b);
}

/*
 * The overall row repeats the other rows' losses, so it is not added to them. Its count of frames
 * is preferred, because a frame that two branches dropped counts only once there.
 */
static void cost_join(struct cost *sum, const struct cost *row)
{
	if (!row->module) {
		sum->loss.frames = row->loss.frames ?: sum->loss.frames;
		sum->loss.packets = sum->loss.packets ?: row->loss.packets;
		return;
	}
	sum->places += row->loss.packets || !sum->loss.packets;
	sum->loss.frames += row->loss.frames;
	sum->loss.packets += row->loss.packets;
}

static void costs_join(struct costs *costs)
{
	size_t kept = 0;

	qsort(costs->list, costs->count, sizeof(*costs->list), by_stream);
	for (size_t i = 0; i < costs->count; i++)
		if (kept && !compare_streams(&costs->list[kept - 1], &costs->list[i]))
			cost_join(&costs->list[kept - 1], &costs->list[i]);
		else
			costs->list[kept++] = costs->list[i];
	costs->count = kept;
	qsort(costs->list, costs->count, sizeof(*costs->list), by_size);
}

static void print_loss(FILE *out, enum drop_cause cause, const struct cost *cost)
{
	const struct loss *loss = &cost->loss;
	uint64_t count = loss->packets ?: loss->frames;

	fprintf(out, "%s %s%s %s", units_count(count).text, loss->packets ? "packet" : "frame",
		count == 1 ? " was" : "s were", cause_words[cause].fate);
	if (loss->packets && loss->frames)
		fprintf(out, " and cost %s frame%s", units_count(loss->frames).text,
			loss->frames == 1 ? "" : "s");
	if (cost->module)
		fprintf(out, " (%sat %s)", cost->places > 1 ? "most " : "", cost->module);
}

static void print_stream(FILE *out, const struct summary *summary, const struct cost *cost)
{
	fputs(*cost->stream ? cost->stream : "(unnamed)", out);
	for (size_t i = 0; i < summary->pipeline_count; i++)
		if (&summary->pipelines[i] != cost->pipeline &&
		    summary->pipelines[i].module_count) {
			fprintf(out, " of %s", cost->pipeline->name);
			break;
		}
}

/* One sentence for the @count streams from @costs on, of which the first is the worst. */
static int tell(const struct summary *summary, enum drop_cause cause, const struct cost *costs,
		size_t count, const struct losses_visitor *visitor)
{
	char sentence[4 * NAMES_MAX_LENGTH + 256] = "";
	FILE *out = fmemopen(sentence, sizeof(sentence) - 1, "w");
	struct cost sum = { 0 };

	if (!out)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		sum.loss.frames += costs[i].loss.frames;
		sum.loss.packets += costs[i].loss.packets;
	}
	if (count > 1)
		fprintf(out, "%s streams", units_count(count).text);
	else
		print_stream(out, summary, costs);
	fputs(": ", out);
	print_loss(out, cause, count > 1 ? &sum : costs);
	if (count > 1) {
		fputs(". The worst is ", out);
		print_stream(out, summary, costs);
	}
	fputc('.', out);
	fclose(out);
	visitor->visit(visitor->context, sentence);
	return 0;
}

/*
 * Whether a finding already reports drops for @cause. Findings report a full socket as an overflow.
 */
static bool is_found(const struct summary *summary, enum drop_cause cause)
{
	const char *name = cause_words[cause == CAUSE_SOCKET ? CAUSE_OVERFLOW : cause].name;

	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];

		if (finding->kind == FINDING_DROPS && finding->cause &&
		    !strcmp(finding->cause, name))
			return true;
	}
	return false;
}

int losses_walk(const struct summary *summary, const struct losses_visitor *visitor)
{
	struct costs costs = { 0 };
	int err = 0;

	for (int cause = CAUSE_UNKNOWN + 1; cause < CAUSE_COUNT && !err; cause++) {
		size_t step;

		if (!visitor->each_stream && is_found(summary, cause))
			continue;
		costs.count = 0;
		for (size_t i = 0; i < summary->pipeline_count && !err; i++)
			err = costs_gather(&costs, cause, &summary->pipelines[i]);
		if (!costs.count)
			continue;
		costs_join(&costs);
		step = visitor->each_stream || costs.count <= MAX_SENTENCES ? 1 : costs.count;
		for (size_t i = 0; i < costs.count && !err; i += step)
			err = tell(summary, cause, costs.list + i, step, visitor);
	}
	free(costs.list);
	return err;
}
