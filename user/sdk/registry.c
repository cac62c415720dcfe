// SPDX-License-Identifier: MIT
/*
 * The names of stages and streams. They are stored in the region whether or not anyone records, so
 * that a recorder that attaches later finds them. No lock is taken: an entry is claimed by CAS,
 * written, and then published.
 */
#include <string.h>

#include <stagetrace.h>

#include "sdk/private.h"
#include "sdk/producer.h"

#define UNNAMED "(unnamed)"
#define STAGE_SLOTS (2 * REGION_STAGES)

/* Private indexes. The first is a hash table of stage indices. */
static uint32_t stage_slots[STAGE_SLOTS];
static uint32_t stream_hashes[REGION_STREAMS];

static uint64_t name_hash(uint64_t hash, const char *name)
{
	do
		hash = (hash ^ (unsigned char)*name) * 0x100000001b3ULL;
	while (*name++);
	return hash ^ hash >> 32;
}

/* A name that is too long ends in a hash of the whole, so that it stays distinct. */
static void name_fit(char fitted[REGION_NAME_SIZE], const char *name)
{
	size_t length = strnlen(name, REGION_NAME_SIZE);

	memset(fitted, 0, REGION_NAME_SIZE);
	if (length == REGION_NAME_SIZE) {
		length -= sizeof("~0123456789abcdef");
		/* Not in the middle of a UTF-8 character. */
		for (int i = 0; i < 3 && (name[length] & 0xc0) == 0x80; i++)
			length--;
		fitted[length] = '~';
		hex_write(fitted + length + 1, name_hash(1, name));
	}
	memcpy(fitted, name, length);
}

/* The next index of a table of @size, or zero. */
static uint32_t index_claim(uint32_t *count, uint32_t size)
{
	uint32_t last = load_relaxed(count);

	while (last < size - 1)
		if (compare_swap(count, &last, last + 1))
			return last + 1;
	return 0;
}

static uint32_t stage_add(struct region *region, const struct region_stage *stage)
{
	uint32_t index = index_claim(&region->stage_count, REGION_STAGES);
	size_t skipped = offsetof(struct region_stage, flags);

	if (index) {
		memcpy((char *)&region->stages[index] + skipped, (const char *)stage + skipped,
		       sizeof(*stage) - skipped);
		store_release(&region->stages[index].ready, 1);
	}
	return index;
}

/* Of two threads that add one stage at once, the loser leaves its entry unused. */
static uint32_t stage_find(struct region *region, const struct region_stage *stage)
{
	uint64_t hash =
		name_hash(name_hash(name_hash(1, stage->pipeline), stage->module), stage->process);
	uint32_t added = 0;

	for (uint32_t tries = 0; tries < STAGE_SLOTS; tries++, hash++) {
		uint32_t *slot = &stage_slots[hash % STAGE_SLOTS];
		uint32_t index = load_acquire(slot);

		if (!index) {
			added = added ?: stage_add(region, stage);
			if (!added || compare_swap(slot, &index, added))
				return added;
		}
		if (!memcmp(&region->stages[index], stage, sizeof(*stage)))
			return index;
	}
	return 0;
}

stagetrace_stage_t stagetrace_stage(const char *pipeline, const char *module, const char *process,
				    uint32_t flags)
{
	struct region *region = stagetrace__region_get();
	struct region_stage stage;
	uint32_t index;

	if (!region)
		return 0;
	stage.ready = 1;
	stage.flags = flags & (STAGETRACE_LOAD | STAGETRACE_REUSED_KEYS);
	stage.flags |= module ? 0 : STAGE_NO_MODULE;
	name_fit(stage.pipeline, pipeline ?: UNNAMED);
	name_fit(stage.module, module ?: "");
	name_fit(stage.process, process ?: UNNAMED);
	index = stage_find(region, &stage);
	if (!index)
		return 0;
	/* With reused keys, a begin must also not be stamped before the previous end. */
	return index | (flags & STAGETRACE_LOAD ? STAGETRACE_KEPT_ : 0) |
	       (flags & STAGETRACE_REUSED_KEYS ? HANDLE_FENCED : 0);
}

/* Zero for a handle that is no stage's. */
static uint32_t stage_index(stagetrace_stage_t stage)
{
	uint32_t index = stage & ~(STAGETRACE_KEPT_ | HANDLE_FENCED);

	return index < REGION_STAGES ? index : 0;
}

void stagetrace_connect(stagetrace_stage_t from, stagetrace_stage_t to)
{
	uint32_t edge = REGION_EDGE(stage_index(from), stage_index(to));
	struct region *region = stagetrace__region;

	if (!region || !EDGE_FROM(edge) || !EDGE_TO(edge) || EDGE_FROM(edge) == EDGE_TO(edge))
		return;
	for (uint32_t *slot = region->edges; slot < region->edges + REGION_EDGES; slot++) {
		uint32_t held = load_relaxed(slot);

		if ((!held && compare_swap(slot, &held, edge)) || held == edge)
			return;
	}
}

static uint32_t serial_bit(uint32_t handle)
{
	return 1U << (handle / STREAM_NEXT_SERIAL % 32);
}

/*
 * Open the entry at @index once more, if it has @name. Renaming an entry changes its state, so the
 * compare-and-swap fails if the name changed after the comparison.
 */
static uint32_t stream_reopen(struct region *region, uint32_t index, const char *name)
{
	struct region_stream *stream = &region->streams[index];
	uint32_t state = load_acquire(&stream->state), next;

	do {
		if (STREAM_USERS(state) == STREAM_BUSY ||
		    memcmp(stream->name, name, REGION_NAME_SIZE) != 0)
			return 0;
		next = state + STREAM_NEXT_SERIAL + (STREAM_USERS(state) < STREAM_PINNED);
	} while (!compare_swap(&stream->state, &state, next));

	if (STREAM_SERIAL(next) - load_relaxed(&stream->first) > INT32_MAX)
		store_relaxed(&stream->first, STREAM_ANY_SERIAL);
	__atomic_fetch_and(&stream->closed, ~serial_bit(next), __ATOMIC_RELAXED);
	return STREAM_SERIAL(next) | index;
}

/* Give the entry at @index to @name, unless it is in use. */
static uint32_t stream_claim(struct region *region, uint32_t index, const char *name, uint32_t hash)
{
	struct region_stream *stream = &region->streams[index];
	uint32_t state = load_relaxed(&stream->state);
	uint32_t serial = state + STREAM_NEXT_SERIAL;

	if (STREAM_USERS(state) || !compare_swap(&stream->state, &state, serial | STREAM_BUSY))
		return 0;
	store_relaxed(&stream->first, serial);
	store_relaxed(&stream->closed, 0);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(stream->name, name, REGION_NAME_SIZE);
	store_relaxed(&stream_hashes[index], hash);
	store_release(&stream->state, serial | 1);
	return serial | index;
}

/*
 * Closed entries are reused in rotation, which gives the recorder as long as possible to read a
 * name before it is replaced.
 */
static uint32_t stream_add(struct region *region, const char *name, uint32_t hash)
{
	static uint32_t rotation, nameless;
	uint32_t index = index_claim(&region->stream_count, REGION_STREAMS);
	uint32_t handle = index ? stream_claim(region, index, name, hash) : 0;

	for (uint32_t tries = 0; !handle && tries < REGION_STREAMS; tries++) {
		index = fetch_add(&rotation, 1) % REGION_STREAMS;
		handle = index ? stream_claim(region, index, name, hash) : 0;
	}
	while (!handle)
		handle = fetch_add(&nameless, STREAM_NEXT_SERIAL);
	return handle;
}

stagetrace_stream_t stagetrace_stream_open(const char *name)
{
	struct region *region = stagetrace__region_get();
	char fitted[REGION_NAME_SIZE];
	uint32_t hash, count, handle;

	if (!region)
		return 0;
	name_fit(fitted, name ?: UNNAMED);
	hash = name_hash(1, fitted) | 1;
	count = load_relaxed(&region->stream_count);
	for (uint32_t index = 1; index <= count && index < REGION_STREAMS; index++) {
		if (load_relaxed(&stream_hashes[index]) != hash)
			continue;
		handle = stream_reopen(region, index, fitted);
		if (handle)
			return handle;
	}
	return stream_add(region, fitted, hash);
}

static void stream_release(struct region_stream *stream, uint32_t handle)
{
	uint32_t state = load_acquire(&stream->state), bit = serial_bit(handle);
	bool recent = STREAM_SERIAL(state) - STREAM_SERIAL(handle) < 32 * STREAM_NEXT_SERIAL;

	if (!stream_owns(state, load_relaxed(&stream->first), handle))
		return;
	if (recent && __atomic_fetch_or(&stream->closed, bit, __ATOMIC_RELAXED) & bit)
		return;
	while (STREAM_USERS(state) && STREAM_USERS(state) < STREAM_PINNED)
		if (compare_swap(&stream->state, &state, state - 1))
			break;
}

void stagetrace_stream_close(stagetrace_stream_t stream)
{
	struct region *region = stagetrace__region;

	if (!region || !stream)
		return;
	producer_emit(RECORD_CLOSE, 0, 0, stream, 0, 0);
	if (STREAM_INDEX(stream) && STREAM_INDEX(stream) <= load_relaxed(&region->stream_count))
		stream_release(&region->streams[STREAM_INDEX(stream)], stream);
}
