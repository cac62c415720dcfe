// SPDX-License-Identifier: MIT
#include "store/id_map.h"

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
/*
 * The most load-phase spans to remember. Repeats of further ones are not recognized, and count
 * again.
 */
#define MAX_LOADS 65536

/* A device is known by its name, or by the number that ends the name, as in npu0 or GPU:0. */
static bool is_device(const char *patterns, const char *name)
{
	const char *number = name + strlen(name);

	while (number > name && number[-1] >= '0' && number[-1] <= '9')
		number--;
	return pattern_matches(patterns, name) || (*number && pattern_matches(patterns, number));
}

/*
 * TensorFlow 1 has the device's name inside a path, as in "/task:0/gpu:0 Compute" or
 * "/device:GPU:0/memcpy".
 */
static bool holds_device(const char *patterns, const char *path)
{
	char name[NAMES_MAX_LENGTH + 1];

	for (const char *at = path; (at = strcasestr(at, "pu:")); at++) {
		int length = strlen("gpu:") + strspn(at + strlen("pu:"), "0123456789");

		if (at - path < 2 || !strchr("/:", at[-2]))
			continue;
		snprintf(name, sizeof(name), "%.*s", length, at - 1);
		/*
		 * A pattern that is only a number selects an accelerator: "0" matches "gpu:0" but
		 * not "cpu:0".
		 */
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

/* Gauges pass every filter, since figures such as the CPU's frequency bear on any stage. */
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

static int follow_stage(struct id_map *id_map, size_t index)
{
	const struct stage_name *stage = &id_map->from->stages[index];
	char whole[2 * NAMES_MAX_LENGTH + 2], pipeline[NAMES_MAX_LENGTH + 1];
	struct stage_name copy = *stage;
	int id;

	snprintf(whole, sizeof(whole), "%s%s%s", id_map->label ?: "", id_map->label ? "/" : "",
		 stage->pipeline);
	names_fit(pipeline, whole, strlen(whole));
	id_map->stages[index] = LEFT_OUT;
	if (!stage_passes(&id_map->filter, stage, pipeline))
		return 0;
	copy.pipeline = pipeline;
	copy.origin += id_map->origin;
	id = names_copy_stage(id_map->to, &copy);
	if (id < 0)
		return id;
	id_map->stages[index] = id;
	return 0;
}

static int follow_stream(struct id_map *id_map, size_t index)
{
	const char *name = id_map->from->streams[index], *wanted = id_map->filter.stream;
	char redacted[NAMES_MAX_LENGTH + 1];

	id_map->streams[index] = LEFT_OUT;
	if (wanted && !pattern_matches(wanted, name) &&
	    strcmp(redact_name(redacted, wanted), name) != 0)
		return 0;
	id_map->streams[index] = names_stream(id_map->to, name);
	return MIN(id_map->streams[index], 0);
}

static int follow_edge(struct id_map *id_map, const struct stage_edge *edge)
{
	int32_t from = id_map->stages[edge->from], to = id_map->stages[edge->to];

	return from < 0 || to < 0 ? 0 : names_edge(id_map->to, from, to);
}

static int follow_stack(struct id_map *id_map, size_t index)
{
	const struct stacks *from = &id_map->from->stacks;
	uint32_t caller = from->items[index].caller;
	int id = stacks_push(&id_map->to->stacks, caller ? id_map->stacks[caller - 1] : STACK_EMPTY,
			     from->functions[from->items[index].function]);

	id_map->stacks[index] = MAX(id, 0);
	return MIN(id, 0);
}

int id_map_follow(struct id_map *id_map)
{
	const struct names *from = id_map->from;
	int status = 0;

	if (id_map->failed ||
	    array_reserve(id_map->stages, id_map->stage_capacity, from->stage_count) ||
	    array_reserve(id_map->streams, id_map->stream_capacity, from->stream_count) ||
	    array_reserve(id_map->stacks, id_map->stack_capacity, from->stacks.count))
		return -ENOMEM;
	if (id_map->revision != from->revision)
		id_map->stage_count = 0;
	id_map->revision = from->revision;
	while (!status && id_map->stage_count < from->stage_count)
		status = follow_stage(id_map, id_map->stage_count++);
	while (!status && id_map->stream_count < from->stream_count)
		status = follow_stream(id_map, id_map->stream_count++);
	while (!status && id_map->edge_count < from->edge_count)
		status = follow_edge(id_map, &from->edges[id_map->edge_count++]);
	while (!status && id_map->stack_count < from->stacks.count)
		status = follow_stack(id_map, id_map->stack_count++);
	return status;
}

/* The state of a load's key: a count of its open frames, above two bits. */
enum {
	LOAD_KNOWN = 1,
	LOAD_REPEATED = 2,
	LOAD_OPEN = 4
};

/*
 * Whether @event repeats a load-phase span that has been seen. Such a span is sent again to each
 * recorder and stored again in each file, always with the same begin.
 */
static bool load_repeats(struct id_map *id_map, const struct event *event)
{
	struct table *loads = id_map->loads;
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
			id_map->failed |= table_put(loads, begun, loads) != 0;
	}
	id_map->failed |= table_put(loads, key, (void *)(state | LOAD_KNOWN)) != 0;
	return repeats;
}

/* A sample without a stage, or without a stream, is not among those that a filter names. */
static bool sample_apply(const struct id_map *id_map, struct event *sample)
{
	if (sample->stack)
		sample->stack = id_map->stacks[sample->stack - 1];
	return event_has_stream(sample) ||
	       (event_has_stage(sample) ? !id_map->filter.stream : !filter_is_set(&id_map->filter));
}

bool id_map_apply(struct id_map *id_map, struct event *event)
{
	if (event->kind == EVENT_SAMPLE && !sample_apply(id_map, event))
		return false;
	if (id_map->drop_carried && event_has_stage(event) && event->flags & EVENT_CARRIED)
		return false;
	if (event_has_stage(event)) {
		if (id_map->stages[event->stage] < 0)
			return false;
		event->stage = id_map->stages[event->stage];
	}
	if (event_has_origin(event))
		event->origin += id_map->origin;
	/* Two boards may use one thread id. */
	if (event->thread)
		event->thread += (uint32_t)id_map->origin << ID_MAP_THREAD_BITS;
	if (event->kind == EVENT_WAIT && event->waker)
		event->waker += (uint32_t)id_map->origin << ID_MAP_THREAD_BITS;
	if (event_has_stream(event)) {
		if (id_map->streams[event->stream] < 0)
			return false;
		event->stream = id_map->streams[event->stream];
	}
	event->time = time_shift(event->time, id_map->shift);
	if (event->kind == EVENT_GAP)
		event->until = time_shift(event->until, id_map->shift);
	if (id_map->loads && event->kind <= EVENT_SPAN &&
	    id_map->to->stages[event->stage].flags & STAGE_LOAD)
		return !load_repeats(id_map, event);
	return true;
}

void id_map_release(struct id_map *id_map)
{
	free(id_map->stages);
	free(id_map->streams);
	free(id_map->stacks);
}
