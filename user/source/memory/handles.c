// SPDX-License-Identifier: MIT
#include "source/memory/handles.h"

#include <errno.h>
#include <string.h>

#include <stagetrace.h>

#include "model/stream_naming.h"

#define GENERATION_SIZE (2 * REGION_STREAMS)

_Static_assert(REGION_NAME_SIZE == NAMES_MAX_LENGTH + 1, "every name in a region fits a trace");

static void name_copy(char to[REGION_NAME_SIZE], const char *from)
{
	memcpy(to, from, REGION_NAME_SIZE - 1);
	to[REGION_NAME_SIZE - 1] = '\0';
}

int handles_learn_stage(struct handles *handles, uint32_t index)
{
	char pipeline[REGION_NAME_SIZE], module[REGION_NAME_SIZE], process[REGION_NAME_SIZE];
	const struct region_stage *stage;
	uint32_t flags;
	int id;

	if (!index || index >= REGION_STAGES || index > load_relaxed(&handles->region->stage_count))
		return -ENOENT;
	stage = &handles->region->stages[index];
	if (load_acquire(&stage->ready) != 1)
		return -ENOENT;
	flags = load_relaxed(&stage->flags);
	if (handles->space->unwanted & (flags & STAGETRACE_LOAD ? PHASE_LOAD : PHASE_EXECUTE))
		return -ECANCELED;
	name_copy(pipeline, stage->pipeline);
	name_copy(module, stage->module);
	name_copy(process, stage->process);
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
		char buffer[REGION_NAME_SIZE];
		const char *name = stream_name(handles->region, handle, buffer);
		int id = name == buffer ? stream_naming_id(space->names, name, NULL) :
					  names_stream(space->names, name);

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

void handles_release(struct handles *handles)
{
	table_release(&handles->streams);
	table_release(&handles->old_streams);
}
