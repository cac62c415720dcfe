// SPDX-License-Identifier: MIT
#include "profile/frames.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/table.h"
#include "base/util.h"

#define SHORT_LIST 8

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

/* In the list's order, which keeps equal keys oldest first. */
static void list_index(struct frames *frames, struct frame_list *list)
{
	list->indexed = true;
	for (uint32_t i = list->head; i; i = frames->pool[i].next)
		chain_append(frames, i);
}

static inline void frame_link(struct frames *frames, uint32_t number, struct frame_list *list)
{
	struct frame *frame = &frames->pool[number];

	frame->list = list;
	frame->previous = list->tail;
	frame->next = 0;
	*(list->tail ? &frames->pool[list->tail].next : &list->head) = number;
	list->tail = number;
	list->count++;
	if (unlikely(list->indexed))
		chain_append(frames, number);
	else if (unlikely(list->count > SHORT_LIST))
		list_index(frames, list);
}

static inline uint32_t frame_unlink(struct frames *frames, struct frame *frame)
{
	struct frame *pool = frames->pool;
	struct frame_list *list = frame->list;
	uint32_t number = frame - pool;

	*(frame->previous ? &pool[frame->previous].next : &list->head) = frame->next;
	*(frame->next ? &pool[frame->next].previous : &list->tail) = frame->previous;
	list->count--;
	if (unlikely(list->indexed)) {
		chain_remove(frames, number);
		list->indexed = list->count;
	}
	return number;
}

/* Every frame is in use. */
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

struct frame *frames_add(struct frames *frames, struct frame_list *list, int64_t key)
{
	uint32_t number = frames->spare;

	if (number) {
		frames->spare = frames->pool[number].next;
	} else {
		if (frames->used + 1 >= frames->capacity && frames_grow(frames))
			return NULL;
		number = ++frames->used;
	}
	frames->pool[number].key = key;
	frame_link(frames, number, list);
	return &frames->pool[number];
}

void frames_remove(struct frames *frames, struct frame *frame)
{
	uint32_t number = frame_unlink(frames, frame);

	frame->list = NULL;
	frame->next = frames->spare;
	frames->spare = number;
}

void frames_move(struct frames *frames, struct frame *frame, struct frame_list *list)
{
	frame_link(frames, frame_unlink(frames, frame), list);
}

static bool frame_is(const struct frame *frame, int64_t key, int opening)
{
	return frame->key == key && (frame->opening == opening || opening == FRAMES_ANY_OPENING);
}

struct frame *frames_find(const struct frames *frames, const struct frame_list *list, int64_t key,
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
