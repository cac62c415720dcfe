/* SPDX-License-Identifier: MIT */
/*
 * Translates one region's stage and stream handles into the trace's ids. The program wrote the
 * handles, so they may be garbage.
 */
#ifndef SOURCE_MEMORY_HANDLES_H
#define SOURCE_MEMORY_HANDLES_H

#include "model/event.h"
#include "model/names.h"
#include "sdk/layout.h"

#define STREAM_NAME_NONE "(no stream)"
#define STREAM_NAME_UNKNOWN "(unknown stream)"

/* An id plus one is packed into 16 bits, and one more stream stands for those past the limit. */
#define HANDLES_MAX_STREAMS (UINT16_MAX - 1)

/* What all regions share. */
struct handle_space {
	struct names *names;
	unsigned int unwanted; /* enum phase */
	uint16_t openings[HANDLES_MAX_STREAMS + 1]; /* the next opening number of each stream */
};

/* For an empty map, fill in the first two members and zero the rest. */
struct handles {
	struct handle_space *space;
	const struct region *region;
	uint16_t stages[REGION_STAGES]; /* the id plus one */
	/*
	 * A program may open streams without end, so there are two generations. When @streams is
	 * full it replaces @old_streams, and a handle that was only in that is forgotten.
	 */
	struct table streams, old_streams;
	/*
	 * The closed handles, oldest first. The first @settled_count were closed before the last
	 * pass.
	 */
	uint32_t *closed;
	size_t closed_count, settled_count, closed_capacity;
};

int handles_learn_stage(struct handles *handles, uint32_t index);
/* Copy the module and the process of a stage, which may be garbage. False if there is none. */
bool handles_peek_stage(const struct handles *handles, uint32_t index,
			char module[REGION_NAME_SIZE], char process[REGION_NAME_SIZE]);
int handles_learn_stream(struct handles *handles, uint32_t handle, uint32_t *packed);

/* The id of a stage that has been learnt, or -1. */
static inline int handles_known_stage(const struct handles *handles, uint32_t index)
{
	return index < REGION_STAGES ? handles->stages[index] - 1 : -1;
}

/*
 * The id of a stage. Fails with -ENOMEM, with -ECANCELED if its phase is not wanted, or with
 * another errno if there is no such stage.
 */
static inline int handles_stage(struct handles *handles, uint32_t index)
{
	int stage = handles_known_stage(handles, index);

	return stage >= 0 ? stage : handles_learn_stage(handles, index);
}

/* The id and opening of a stream that has been learnt, packed, or zero. */
static inline uint32_t handles_known_stream(const struct handles *handles, uint32_t handle)
{
	return (uintptr_t)table_get(&handles->streams, handle);
}

static inline void handles_unpack(uint32_t packed, struct event *event)
{
	event->stream = (packed >> 16) - 1;
	event->opening = (uint16_t)packed;
}

/*
 * Fill in the stream and opening of @event. Even an invalid handle gets a stream. Gives 0 or
 * -ENOMEM.
 */
static inline int handles_stream(struct handles *handles, uint32_t handle, struct event *event)
{
	uint32_t packed = handles_known_stream(handles, handle);
	int result = packed ? 0 : handles_learn_stream(handles, handle, &packed);

	handles_unpack(packed, event);
	return result;
}

/* @handle has been closed. Gives 0 or -ENOMEM. */
int handles_close_stream(struct handles *handles, uint32_t handle);

/* Before each pass over the region: let go of the handles that were closed long enough ago. */
void handles_expire(struct handles *handles);

void handles_mark_streams(const struct handles *handles, struct stream_set *used);

void handles_release(struct handles *handles);

#endif
