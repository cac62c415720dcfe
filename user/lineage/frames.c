// SPDX-License-Identifier: MIT
#include "lineage/frames.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/table.h"

static uint32_t *chain_of(const struct frames *frames, const struct frame_list *list, int64_t key)
{
	return &frames->chains[(hash_u64(key) + list->salt) & (frames->capacity - 1)];
}

static void chain_append(struct frames *frames, uint32_t number)
{
	struct frame *pool = frames->pool, *frame = &pool[number];
	uint32_t *chain = chain_of(frames, frame->list, frame->key);

	if (!*chain) {
		*chain = frame->chain_previous = frame->chain_next = number;
		return;
	}
	frame->chain_next = *chain;
	frame->chain_previous = pool[*chain].chain_previous;
	pool[frame->chain_previous].chain_next = number;
	pool[*chain].chain_previous = number;
}

static void chain_remove(struct frames *frames, uint32_t number)
{
	struct frame *pool = frames->pool, *frame = &pool[number];
	uint32_t *chain = chain_of(frames, frame->list, frame->key);

	pool[frame->chain_previous].chain_next = frame->chain_next;
	pool[frame->chain_next].chain_previous = frame->chain_previous;
	if (*chain == number)
		*chain = frame->chain_next == number ? 0 : frame->chain_next;
}

/* Frames are indexed in the list's order, so that of equal keys the oldest is found first. */
static void list_index(struct frames *frames, struct frame_list *list)
{
	list->indexed = true;
	for (uint32_t i = list->head; i; i = frames->pool[i].next)
		chain_append(frames, i);
}

void frames_index(struct frames *frames, uint32_t number)
{
	struct frame_list *list = frames->pool[number].list;

	if (list->indexed)
		chain_append(frames, number);
	else
		list_index(frames, list);
}

void frames_unindex(struct frames *frames, uint32_t number)
{
	struct frame_list *list = frames->pool[number].list;

	chain_remove(frames, number);
	list->indexed = list->count;
}

/* Called only when every frame is in use, so each frame is on a list. */
static int frames_grow(struct frames *frames)
{
	size_t capacity = MAX(frames->capacity * 2, 1024U);
	uint32_t *chains = calloc(capacity, sizeof(*chains));

	if (!chains || array_reserve(frames->pool, frames->capacity, capacity)) {
		free(chains);
		return -ENOMEM;
	}
	free(frames->chains);
	frames->chains = chains;
	for (uint32_t i = 1; i <= frames->used; i++)
		if (!frames->pool[i].previous && frames->pool[i].list->indexed)
			list_index(frames, frames->pool[i].list);
	return 0;
}

bool frames_make_spare(struct frames *frames)
{
	if (frames->used + 1 >= frames->capacity && frames_grow(frames))
		return false;
	frames->spare = ++frames->used;
	return true;
}

void frames_move(struct frames *frames, struct frame *frame, struct frame_list *list)
{
	frames_link(frames, frames_unlink(frames, frame), list);
}

struct frame *frames_search(const struct frames *frames, const struct frame_list *list, int64_t key,
			    int opening)
{
	uint32_t first;

	if (likely(!list->indexed)) {
		for (uint32_t i = list->head; i; i = frames->pool[i].next)
			if (frame_is(&frames->pool[i], key, opening))
				return &frames->pool[i];
		return NULL;
	}

	first = *chain_of(frames, list, key);
	for (uint32_t i = first; i;) {
		struct frame *frame = &frames->pool[i];

		if (frame->list == list && frame_is(frame, key, opening))
			return frame;
		i = frame->chain_next == first ? 0 : frame->chain_next;
	}
	return NULL;
}

void frames_release(struct frames *frames)
{
	free(frames->pool);
	free(frames->chains);
}
