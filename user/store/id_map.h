/* SPDX-License-Identifier: MIT */
/*
 * Copies one trace's names into another set of names, and translates its events to the new ids. It
 * also filters them and shifts their times. This is how several traces become one.
 */
#ifndef STORE_ID_MAP_H
#define STORE_ID_MAP_H

#include "base/table.h"
#include "model/event.h"
#include "model/names.h"

/* The origin goes into the bits of a thread id above these. */
#define ID_MAP_THREAD_BITS 24

/* Each is NULL for all, or a list of names or shell patterns with commas between them. */
struct filter {
	const char *pipeline, *module, *stream, *device;
};

static inline bool filter_is_set(const struct filter *filter)
{
	return filter->pipeline || filter->module || filter->stream || filter->device;
}

/* Fill in the members up to @loads, and zero the rest. */
struct id_map {
	const struct names *from;
	struct names *to;
	struct filter filter;
	const char *label; /* goes before each pipeline's name, or is NULL */
	int64_t shift; /* is added to each time */
	uint8_t origin; /* is added to each origin */
	bool drop_carried;
	struct table *loads; /* the load-phase spans seen so far, to leave out repeats; or NULL */

	int32_t *stages, *streams; /* negative for one that is left out */
	size_t stage_count, stream_count, edge_count;
	size_t stage_capacity, stream_capacity;
	uint32_t *stacks; /* that of id N is at N - 1 */
	size_t stack_count, stack_capacity;
	uint32_t revision;
	bool failed; /* out of memory for the loads */
};

/* Catch up with the names. Fails as names_stage() does, or for an earlier id_map_apply(). */
int id_map_follow(struct id_map *id_map);

/* Translate an event in place. False if it is to be left out. */
bool id_map_apply(struct id_map *id_map, struct event *event);

void id_map_release(struct id_map *id_map);

#endif
