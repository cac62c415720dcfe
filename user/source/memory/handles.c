// SPDX-License-Identifier: MIT
#include "source/memory/handles.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <stagetrace.h>

#include "base/array.h"
#include "base/util.h"
#include "model/stream_naming.h"

#define GENERATION_SIZE (2 * REGION_STREAMS)
/*
 * This many closed handles are remembered. A frame may end after its stream's close, and is only
 * recognised as late if its handle still gives the same opening.
 */
#define KEPT_CLOSED 256

_Static_assert(REGION_NAME_SIZE == NAMES_MAX_LENGTH + 1, "every name in a region fits a trace");

static void name_copy(char to[REGION_NAME_SIZE], const char *from)
{
	memcpy(to, from, REGION_NAME_SIZE - 1);
	to[REGION_NAME_SIZE - 1] = '\0';
}

bool handles_peek_stage(const struct handles *handles, uint32_t index,
			char module[REGION_NAME_SIZE], char process[REGION_NAME_SIZE])
{
	const struct region *region = handles->region;

	if (!index || index >= REGION_STAGES || index > load_relaxed(&region->stage_count) ||
	    load_acquire(&region->stages[index].ready) != 1)
		return false;
	name_copy(module, region->stages[index].module);
	name_copy(process, region->stages[index].process);
	return true;
}

int handles_learn_stage(struct handles *handles, uint32_t index)
{
	char pipeline[REGION_NAME_SIZE], module[REGION_NAME_SIZE], process[REGION_NAME_SIZE];
	const struct region_stage *stage;
	uint32_t flags;
	int id;

	if (!handles_peek_stage(handles, index, module, process))
		return -ENOENT;
	stage = &handles->region->stages[index];
	flags = load_relaxed(&stage->flags);
	if (handles->space->unwanted & (flags & STAGETRACE_LOAD ? PHASE_LOAD : PHASE_EXECUTE))
		return -ECANCELED;
	name_copy(pipeline, stage->pipeline);
	id = names_stage(handles->space->names, pipeline, flags & STAGE_NO_MODULE ? NULL : module,
			 process,
			 (flags & STAGETRACE_LOAD ? STAGE_LOAD : 0) |
				 (flags & STAGETRACE_REUSED_KEYS ? STAGE_REUSED_KEYS : 0),
			 DOMAIN_MEMORY);
	if (id >= 0)
		handles->stages[index] = id + 1;
	return id;
}

static bool stream_is_owner(const struct region_stream *stream, uint32_t handle)
{
	uint32_t state = load_acquire(&stream->state);

	return stream_owns(state, load_relaxed(&stream->first), handle);
}

static const char *stream_name(const struct region *region, uint32_t handle,
			       char name[REGION_NAME_SIZE])
{
	const struct region_stream *stream = &region->streams[STREAM_INDEX(handle)];

	if (!STREAM_INDEX(handle))
		return handle ? NAMES_OTHER_STREAMS : STREAM_NAME_NONE;
	if (STREAM_INDEX(handle) > load_relaxed(&region->stream_count) ||
	    !stream_is_owner(stream, handle))
		return STREAM_NAME_UNKNOWN;
	name_copy(name, stream->name);
	/* Pairs with the fence in stream_claim(): the entry may have changed hands meanwhile. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return stream_is_owner(stream, handle) ? name : STREAM_NAME_UNKNOWN;
}

int handles_learn_stream(struct handles *handles, uint32_t handle, uint32_t *packed)
{
	struct handle_space *space = handles->space;

	*packed = (uintptr_t)table_get(&handles->old_streams, handle);
	if (!*packed) {
		char buffer[REGION_NAME_SIZE], given[NAMES_MAX_LENGTH + 1];
		const char *name = stream_name(handles->region, handle, buffer);
		int id;

		if (name == buffer)
			name = stream_naming_apply(space->names->naming, name, NULL, given);
		id = names_transient_stream(space->names, name);
		if (id < 0)
			return id;
		*packed = (uint32_t)(id + 1) << 16 | space->openings[id]++;
	}
	if (handles->streams.count == GENERATION_SIZE) {
		table_release(&handles->old_streams);
		handles->old_streams = handles->streams;
		handles->streams = (struct table){ 0 };
	}
	return table_put(&handles->streams, handle, (void *)(uintptr_t)*packed);
}

int handles_close_stream(struct handles *handles, uint32_t handle)
{
	if (array_reserve(handles->closed, handles->closed_capacity, handles->closed_count + 1))
		return -ENOMEM;
	handles->closed[handles->closed_count++] = handle;
	return 0;
}

/* Another thread's events from before a close may be read a pass later than the close. */
void handles_expire(struct handles *handles)
{
	size_t count = handles->settled_count - MIN(handles->settled_count, KEPT_CLOSED);

	for (size_t i = 0; i < count; i++) {
		table_remove(&handles->streams, handles->closed[i]);
		table_remove(&handles->old_streams, handles->closed[i]);
	}
	handles->settled_count = handles->closed_count -= count;
	if (count)
		memmove(handles->closed, handles->closed + count,
			handles->closed_count * sizeof(*handles->closed));
}

static void table_mark_streams(const struct table *table, struct stream_set *used)
{
	struct event event;
	void *packed;

	table_for_each(table, packed) {
		handles_unpack((uintptr_t)packed, &event);
		stream_set_add(used, event.stream);
	}
}

void handles_mark_streams(const struct handles *handles, struct stream_set *used)
{
	table_mark_streams(&handles->streams, used);
	table_mark_streams(&handles->old_streams, used);
}

void handles_release(struct handles *handles)
{
	free(handles->closed);
	table_release(&handles->streams);
	table_release(&handles->old_streams);
}
