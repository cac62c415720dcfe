// SPDX-License-Identifier: MIT
#include "analysis/frame_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define BLOCK_KEYS 62
/* 16 MiB, for two hours of sixteen cameras. Later frames go by their keys. */
#define MAX_BLOCKS 65536
/* How far back a frame is looked for. */
#define MAX_SEARCHED_BLOCKS 64
#define MAX_STREAMS 16384
/* A counter that several streams share advances by their number. */
#define MAX_COUNT_STEP 256
/* A month of frames. A larger key that rises in small steps started somewhere else than at zero. */
#define MAX_COUNT 100000000
/* In any coarser unit than ns, a step this large would take seconds. */
#define MIN_PTS_STEP (2 * NS_PER_MS)
#define MAX_PTS_STEP (60 * NS_PER_S)

/*
 * The keys of consecutive frames. Only the low 32 bits are kept, which is enough to tell a frame
 * from its neighbours.
 */
struct key_block {
	int64_t time; /* of the first */
	uint32_t keys[BLOCK_KEYS];
};

struct stream_keys {
	uint32_t stage; /* the first that saw the stream; only its visits count */
	int64_t latest, highest, highest_time;
	/* The rises of the highest key, and the time that they took. */
	double steps, advance, elapsed;
	struct key_block *blocks;
	size_t count, capacity; /* keys, and blocks */
};

static struct stream_keys *stream_add(struct frame_names *frames, const struct visit *visit)
{
	struct stream_keys *stream = calloc(1, sizeof(*stream));

	if (!stream || table_put(&frames->streams, visit->stream, stream)) {
		free(stream);
		frames->status = -ENOMEM;
		return NULL;
	}
	stream->stage = visit->stage;
	stream->latest = ~visit->key;
	stream->highest = visit->key;
	stream->highest_time = visit->end;
	return stream;
}

static void stream_number(struct frame_names *frames, struct stream_keys *stream,
			  const struct visit *visit)
{
	size_t block = stream->count / BLOCK_KEYS, place = stream->count % BLOCK_KEYS;

	if (!place) {
		if (frames->blocks == MAX_BLOCKS)
			return;
		if (array_reserve(stream->blocks, stream->capacity, block + 1)) {
			frames->status = -ENOMEM;
			return;
		}
		frames->blocks++;
		stream->blocks[block].time = visit->end;
	}
	stream->blocks[block].keys[place] = (uint32_t)visit->key;
	stream->count++;
}

void frame_names_see(struct frame_names *frames, const struct visit *visit)
{
	struct stream_keys *stream = table_get(&frames->streams, visit->stream);

	if (!stream && frames->streams.count < MAX_STREAMS &&
	    !(frames->names->stages[visit->stage].flags & (STAGE_LOAD | STAGE_NESTED)))
		stream = stream_add(frames, visit);
	if (!stream || stream->stage != visit->stage || stream->latest == visit->key)
		return;
	stream->latest = visit->key;
	if (visit->key > stream->highest) {
		stream->steps++;
		stream->advance += (double)visit->key - (double)stream->highest;
		stream->elapsed += (double)(visit->end - stream->highest_time);
		stream->highest = visit->key;
		stream->highest_time = visit->end;
	}
	if (visit->end > frames->window.from)
		stream_number(frames, stream, visit);
}

/* The position of the frame in its stream, counted from one, or zero if it is not known. */
static size_t number_of(const struct stream_keys *stream, int64_t key, int64_t time)
{
	size_t low = 0, high = (stream->count + BLOCK_KEYS - 1) / BLOCK_KEYS, past;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (stream->blocks[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	/* A visit may begin before its frame has left the first stage, so take one block more. */
	past = MIN((low + 1) * BLOCK_KEYS, stream->count);
	for (size_t i = past; i && past - i < (size_t)MAX_SEARCHED_BLOCKS * BLOCK_KEYS; i--)
		if (stream->blocks[(i - 1) / BLOCK_KEYS].keys[(i - 1) % BLOCK_KEYS] ==
		    (uint32_t)key)
			return i;
	return 0;
}

/*
 * Whether the keys look like timestamps in ns. Keys that a program chose must advance about as fast
 * as the clock. A framework's need not, since it may go through a file at any speed.
 */
static bool keys_are_pts(const struct stream_keys *stream, const struct stage_name *stage)
{
	double step = stream->advance / stream->steps, pace = stream->advance / stream->elapsed;

	if (step < MIN_PTS_STEP || step > MAX_PTS_STEP)
		return false;
	return stage->factory ? pace > 0.01 : pace > 0.5 && pace < 2;
}

struct frame_name frame_name(const struct frame_names *frames, uint32_t stage, uint32_t stream_id,
			     int64_t key, int64_t time)
{
	const struct stream_keys *stream = table_get(&frames->streams, stream_id);
	const struct stage_name *first = stream ? &frames->names->stages[stream->stage] : NULL;
	/* The keys of an equally named stream of another pipeline may be of another kind. */
	size_t number =
		stream && !(first->flags & STAGE_REUSED_KEYS) ? number_of(stream, key, time) : 0;
	bool known = stream && stream->steps &&
		     (number || !strcmp(first->pipeline, frames->names->stages[stage].pipeline));
	bool counts =
		known ? stream->advance / stream->steps <= (first->factory ? 2 : MAX_COUNT_STEP) :
			true;
	struct frame_name name;

	if (known && keys_are_pts(stream, first))
		snprintf(name.text, sizeof(name.text), "frame at PTS %.3f s",
			 (double)key / NS_PER_S);
	else if (counts && key >= 0 && key < MAX_COUNT)
		snprintf(name.text, sizeof(name.text), "frame %" PRId64, key);
	else if (number)
		snprintf(name.text, sizeof(name.text), "frame #%zu", number);
	else
		snprintf(name.text, sizeof(name.text), "frame with key %" PRId64, key);
	return name;
}

void frame_names_release(struct frame_names *frames)
{
	struct stream_keys *stream;

	table_for_each(&frames->streams, stream)
		free(stream->blocks);
	table_free_all(&frames->streams);
}
