// SPDX-License-Identifier: MIT
#include "analysis/steps.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/pattern.h"
#include "base/util.h"

static int steps_follow_names(struct steps *steps)
{
	const char *patterns[] = { steps->points.step, steps->points.fp, steps->points.bp,
				   steps->points.reduce };

	if (array_reserve(steps->stages, steps->stage_capacity, steps->names->stage_count))
		return -ENOMEM;
	for (; steps->stage_count < steps->names->stage_count; steps->stage_count++) {
		const struct stage_name *name = &steps->names->stages[steps->stage_count];
		struct step_stage *stage = &steps->stages[steps->stage_count];
		int pipeline = names_stream(&steps->pipelines, name->pipeline);

		if (pipeline < 0)
			return pipeline;
		stage->pipeline = pipeline;
		for (int role = 0; role < ROLE_COUNT; role++)
			if (patterns[role] &&
			    pattern_matches_stage(patterns[role], name->module, name->process))
				stage->roles |= 1 << role;
	}
	return 0;
}

void steps_see(void *context, const struct visit *frame)
{
	struct steps *steps = context;

	if (frame->fate != FRAME_COMPLETED || !frame->timed)
		return;
	steps->status = steps->status ?: steps_follow_names(steps);
	for (int role = 0; role < ROLE_COUNT && !steps->status; role++) {
		const struct step_stage *stage = &steps->stages[frame->stage];
		struct step_spans *list = &steps->roles[role];

		if (!(stage->roles >> role & 1))
			continue;
		steps->status = array_reserve(list->spans, list->capacity, list->count + 1);
		if (!steps->status)
			list->spans[list->count++] =
				(struct step_span){ role == ROLE_FP ? frame->begin : frame->end,
						    frame->begin, frame->stage };
	}
}

/*
 * In an imported trace of distributed training, each rank is a process with a loop of its own. If
 * steps come from several processes, treat each process as a separate pipeline.
 */
static int steps_part_ranks(struct steps *steps, const char **modules)
{
	static const char several[] = "";
	const struct step_spans *list = &steps->roles[ROLE_STEP];
	char whole[2 * NAMES_MAX_LENGTH + 2], fitted[NAMES_MAX_LENGTH + 1];

	for (size_t i = 0; i < list->count; i++) {
		const struct stage_name *name = &steps->names->stages[list->spans[i].pipeline];
		const char **module = &modules[steps->stages[list->spans[i].pipeline].pipeline];

		if (name->flags & STAGE_NESTED && name->module && *module != several)
			*module =
				!*module || !strcmp(*module, name->module) ? name->module : several;
	}
	for (size_t id = 0; id < steps->stage_count; id++) {
		const struct stage_name *name = &steps->names->stages[id];
		int pipeline;

		if (modules[steps->stages[id].pipeline] != several || !name->module)
			continue;
		snprintf(whole, sizeof(whole), "%s/%s", name->pipeline, name->module);
		names_fit(fitted, whole, strlen(whole));
		pipeline = names_stream(&steps->pipelines, fitted);
		if (pipeline < 0)
			return pipeline;
		steps->stages[id].pipeline = pipeline;
		steps->by_module = true;
	}
	return 0;
}

static int by_time(const void *left, const void *right)
{
	const struct step_span *a = left, *b = right;

	if (a->pipeline != b->pipeline)
		return a->pipeline < b->pipeline ? -1 : 1;
	return (a->time > b->time) - (a->time < b->time);
}

/* The first span that does not sort before @time in @pipeline. */
static size_t spans_search(const struct step_spans *list, uint32_t pipeline, int64_t time)
{
	const struct step_span wanted = { .time = time, .pipeline = pipeline };
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (by_time(&list->spans[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool spans_reach(const struct step_spans *list, uint32_t pipeline)
{
	size_t first = spans_search(list, pipeline, INT64_MIN);

	return first < list->count && list->spans[first].pipeline == pipeline;
}

/*
 * The spans with a time from @from to @to. A role that lies wholly in one pipeline without steps,
 * as a device's jobs do, serves the steps of every pipeline.
 */
static size_t spans_within(const struct step_spans *list, uint32_t pipeline, int64_t from,
			   int64_t to, size_t *first)
{
	if (list->shared)
		pipeline = list->spans[0].pipeline;
	*first = spans_search(list, pipeline, from);
	return from > to ? 0 : spans_search(list, pipeline, to + 1) - *first;
}

static double milliseconds(int64_t ns)
{
	return (double)ns / NS_PER_MS;
}

/*
 * The time of the reduce spans that end within @step. steps_finish() has replaced each one's @begin
 * by the running sum of their lengths, so this is a subtraction.
 */
static double reduce_time(const struct steps *steps, uint32_t pipeline, const struct step *step)
{
	const struct step_spans *list = &steps->roles[ROLE_REDUCE];
	/* One that ends where two steps meet belongs to the earlier. */
	int64_t from = step->begin + (step->iteration > 1 && step->since == step->begin);
	size_t first, count = spans_within(list, pipeline, from, step->end, &first);

	/* Nothing tells which rank a GPU's process works for. */
	if (!steps->points.reduce ||
	    (steps->by_module && !list->shared && !spans_reach(list, pipeline)))
		return NAN;
	if (!count)
		return 0;
	return milliseconds((uint64_t)list->spans[first + count - 1].begin -
			    (first ? list->spans[first - 1].begin : 0));
}

static void step_measure(const struct steps *steps, uint32_t pipeline, struct step *step)
{
	const struct step_spans *fps = &steps->roles[ROLE_FP], *bps = &steps->roles[ROLE_BP];
	/* Where two steps meet, a begin belongs to the later and an end to the earlier. */
	size_t fp, fp_count = spans_within(fps, pipeline, step->begin, step->end - 1, &fp);
	size_t bp, bp_count = spans_within(bps, pipeline, step->begin + 1, step->end, &bp);
	int64_t forward = fp_count ? fps->spans[fp].time : 0;
	int64_t backward = bp_count ? bps->spans[bp + bp_count - 1].time : 0;
	double *figures = step->figures;

	figures[STEP_ITERATION_TIME] = milliseconds(step->end - step->since);
	figures[STEP_FP_TO_BP] = fp_count && bp_count ? milliseconds(backward - forward) : NAN;
	figures[STEP_REFRESH] = bp_count ? milliseconds(step->end - backward) : NAN;
	figures[STEP_DATA_WAIT] =
		fp_count && step->iteration > 1 ? milliseconds(forward - step->since) : NAN;
	figures[STEP_REDUCE] = reduce_time(steps, pipeline, step);
}

/* Sort one role's spans. The spans of ROLE_STEP must be sorted before the others. */
static void spans_sort(struct step_spans *list, const struct steps *steps)
{
	if (!list->count)
		return;
	for (size_t i = 0; i < list->count; i++)
		list->spans[i].pipeline = steps->stages[list->spans[i].pipeline].pipeline;
	qsort(list->spans, list->count, sizeof(*list->spans), by_time);
	list->shared = list->spans[0].pipeline == list->spans[list->count - 1].pipeline &&
		       !spans_reach(&steps->roles[ROLE_STEP], list->spans[0].pipeline);
}

int steps_finish(struct steps *steps)
{
	const struct step_spans *list = &steps->roles[ROLE_STEP];
	struct step_spans *reduces = &steps->roles[ROLE_REDUCE];
	const char **modules = calloc(steps->pipelines.stream_count + 1, sizeof(*modules));
	int status = steps->status ?: modules ? steps_part_ranks(steps, modules) : -ENOMEM;
	uint64_t sum = 0;

	free(modules);
	steps->list = calloc(list->count + 1, sizeof(*steps->list));
	if (status || !steps->list)
		return -ENOMEM;
	for (struct step_spans *role = steps->roles; role < steps->roles + ROLE_COUNT; role++)
		spans_sort(role, steps);
	for (size_t i = 0; i < reduces->count; i++)
		reduces->spans[i].begin = sum += reduces->spans[i].time - reduces->spans[i].begin;

	for (; steps->count < list->count; steps->count++) {
		const struct step_span *span = &list->spans[steps->count];
		bool is_first = !steps->count || span[-1].pipeline != span->pipeline;
		struct step *step = &steps->list[steps->count];

		*step = (struct step){ .pipeline = steps->pipelines.streams[span->pipeline],
				       .iteration = is_first ? 1 : step[-1].iteration + 1,
				       .since = is_first ? span->begin : step[-1].end,
				       .begin = span->begin,
				       .end = span->time };
		steps->overlap |= step->begin < step->since;
		step_measure(steps, span->pipeline, step);
	}
	return 0;
}

void steps_release(struct steps *steps)
{
	for (int role = 0; role < ROLE_COUNT; role++)
		free(steps->roles[role].spans);
	free(steps->stages);
	free(steps->list);
	names_release(&steps->pipelines);
}
