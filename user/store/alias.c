// SPDX-License-Identifier: MIT
#include "store/alias.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/pattern.h"
#include "model/redact.h"
#include "base/util.h"
#include "store/columns.h"

#define LEFT_OUT (-1)
/* Repeats of the loads past these count again. */
#define MAX_LOADS 65536

/* A device is known by its name, or by the number that ends the name, as in npu0 or GPU:0. */
static bool is_device(const char *patterns, const char *name)
{
	const char *number = name + strlen(name);

	while (number > name && number[-1] >= '0' && number[-1] <= '9')
		number--;
	return pattern_matches(patterns, name) || (*number && pattern_matches(patterns, number));
}

/* TensorFlow 1 has it inside a path, as in "/task:0/gpu:0 Compute" or "/device:GPU:0/memcpy". */
static bool holds_device(const char *patterns, const char *path)
{
	char name[NAMES_MAX_LENGTH + 1];

	for (const char *at = path; (at = strcasestr(at, "pu:")); at++) {
		int length = strlen("gpu:") + strspn(at + strlen("pu:"), "0123456789");

		if (at - path < 2 || !strchr("/:", at[-2]))
			continue;
		snprintf(name, sizeof(name), "%.*s", length, at - 1);
		/* A number alone means an accelerator, though the host is "cpu:0". */
		if (strchr("cC", *name) ? pattern_matches(patterns, name) :
					  is_device(patterns, name))
			return true;
	}
	return false;
}

static bool is_on_device(const char *patterns, const struct stage_name *stage)
{
	if (stage->flags & STAGE_NESTED)
		return is_device(patterns, stage->module ?: stage->process) ||
		       holds_device(patterns, stage->module ?: "");
	return stage->domain != DOMAIN_MEMORY && is_device(patterns, stage->pipeline);
}

/* Gauges stay, since they are the background to any stage. */
static bool stage_passes(const struct filter *filter, const struct stage_name *stage,
			 const char *pipeline)
{
	if (stage->flags & STAGE_GAUGE)
		return true;
	if (filter->pipeline && !pattern_matches(filter->pipeline, pipeline) &&
	    !pattern_matches(filter->pipeline, stage->pipeline))
		return false;
	if (filter->module && !pattern_matches(filter->module, stage->module ?: stage->process))
		return false;
	return !filter->device || is_on_device(filter->device, stage);
}

static int follow_stage(struct alias *alias, size_t index)
{
	const struct stage_name *stage = &alias->from->stages[index];
	char whole[2 * NAMES_MAX_LENGTH + 2], pipeline[NAMES_MAX_LENGTH + 1];
	struct stage_name copy = *stage;
	int id;

	snprintf(whole, sizeof(whole), "%s%s%s", alias->label ?: "", alias->label ? "/" : "",
		 stage->pipeline);
	names_fit(pipeline, whole, strlen(whole));
	alias->stages[index] = LEFT_OUT;
	if (!stage_passes(&alias->filter, stage, pipeline))
		return 0;
	copy.pipeline = pipeline;
	copy.origin += alias->origin;
	id = names_copy_stage(alias->to, &copy);
	if (id < 0)
		return id;
	alias->stages[index] = id;
	return 0;
}

static int follow_stream(struct alias *alias, size_t index)
{
	const char *name = alias->from->streams[index], *wanted = alias->filter.stream;
	char redacted[NAMES_MAX_LENGTH + 1];

	alias->streams[index] = LEFT_OUT;
	if (wanted && !pattern_matches(wanted, name) &&
	    strcmp(redact_name(redacted, wanted), name) != 0)
		return 0;
	alias->streams[index] = names_stream(alias->to, name);
	return MIN(alias->streams[index], 0);
}

static int follow_edge(struct alias *alias, const struct stage_edge *edge)
{
	int32_t from = alias->stages[edge->from], to = alias->stages[edge->to];

	return from < 0 || to < 0 ? 0 : names_edge(alias->to, from, to);
}

static int follow_stack(struct alias *alias, size_t index)
{
	const struct stacks *from = &alias->from->stacks;
	uint32_t caller = from->items[index].caller;
	int id = stacks_push(&alias->to->stacks, caller ? alias->stacks[caller - 1] : STACK_EMPTY,
			     from->functions[from->items[index].function]);

	alias->stacks[index] = MAX(id, 0);
	return MIN(id, 0);
}

int alias_follow(struct alias *alias)
{
	const struct names *from = alias->from;
	int status = 0;

	if (alias->failed ||
	    array_reserve(alias->stages, alias->stage_capacity, from->stage_count) ||
	    array_reserve(alias->streams, alias->stream_capacity, from->stream_count) ||
	    array_reserve(alias->stacks, alias->stack_capacity, from->stacks.count))
		return -ENOMEM;
	if (alias->revision != from->revision)
		alias->stage_count = 0;
	alias->revision = from->revision;
	while (!status && alias->stage_count < from->stage_count)
		status = follow_stage(alias, alias->stage_count++);
	while (!status && alias->stream_count < from->stream_count)
		status = follow_stream(alias, alias->stream_count++);
	while (!status && alias->edge_count < from->edge_count)
		status = follow_edge(alias, &from->edges[alias->edge_count++]);
	while (!status && alias->stack_count < from->stacks.count)
		status = follow_stack(alias, alias->stack_count++);
	return status;
}

/* The state of a load's key: a count of its open frames, above two bits. */
enum {
	LOAD_KNOWN = 1,
	LOAD_REPEATED = 2,
	LOAD_OPEN = 4
};

/* A load is told again to each recorder and in each file, and always with the same begin. */
static bool load_repeats(struct alias *alias, const struct event *event)
{
	struct table *loads = alias->loads;
	const uint64_t mix = 0xff51afd7ed558ccdULL;
	int64_t begin = event->time - (event->kind == EVENT_SPAN ? event->length : 0);
	uint64_t key = ((((uint64_t)event->stage << 32 | event->stream) * mix) ^ event->key) * mix;
	uint64_t begun = (key ^ begin) * mix + 1;
	uintptr_t state = (uintptr_t)table_get(loads, key);
	bool repeats;

	if (!state && loads->count >= MAX_LOADS)
		return false;
	if (event->kind == EVENT_END || event->kind == EVENT_DROP) {
		repeats = state < LOAD_OPEN && state & LOAD_REPEATED;
		state -= state < LOAD_OPEN ? 0 : LOAD_OPEN;
	} else {
		repeats = table_get(loads, begun);
		if (event->kind == EVENT_BEGIN)
			state = repeats ? state | LOAD_REPEATED : state + LOAD_OPEN;
		if (loads->count < MAX_LOADS)
			alias->failed |= table_put(loads, begun, loads) != 0;
	}
	alias->failed |= table_put(loads, key, (void *)(state | LOAD_KNOWN)) != 0;
	return repeats;
}

/* A sample without a stage, or without a stream, is not among those that a filter names. */
static bool sample_apply(const struct alias *alias, struct event *sample)
{
	if (sample->stack)
		sample->stack = alias->stacks[sample->stack - 1];
	return event_has_stream(sample) ||
	       (event_has_stage(sample) ? !alias->filter.stream : !filter_is_set(&alias->filter));
}

bool alias_apply(struct alias *alias, struct event *event)
{
	if (event->kind == EVENT_SAMPLE && !sample_apply(alias, event))
		return false;
	if (alias->drop_carried && event_has_stage(event) && event->flags & EVENT_CARRIED)
		return false;
	if (event_has_stage(event)) {
		if (alias->stages[event->stage] < 0)
			return false;
		event->stage = alias->stages[event->stage];
	}
	if (event_has_origin(event))
		event->origin += alias->origin;
	/* Two boards may use one thread id. */
	if (event->thread)
		event->thread += (uint32_t)alias->origin << ALIAS_THREAD_BITS;
	if (event->kind == EVENT_WAIT && event->waker)
		event->waker += (uint32_t)alias->origin << ALIAS_THREAD_BITS;
	if (event_has_stream(event)) {
		if (alias->streams[event->stream] < 0)
			return false;
		event->stream = alias->streams[event->stream];
	}
	event->time = time_shift(event->time, alias->shift);
	if (event->kind == EVENT_GAP)
		event->until = time_shift(event->until, alias->shift);
	if (alias->loads && event->kind <= EVENT_SPAN &&
	    alias->to->stages[event->stage].flags & STAGE_LOAD)
		return !load_repeats(alias, event);
	return true;
}

void alias_release(struct alias *alias)
{
	free(alias->stages);
	free(alias->streams);
	free(alias->stacks);
}
