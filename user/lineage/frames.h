/* SPDX-License-Identifier: MIT */
/*
 * The pool of frames that have begun and may yet end. Each is on one list of its site (see
 * state.h), in the order of arrival. Short lists are searched, and long ones have an index by key.
 * Frames are referred to by number, since the pool moves as it grows. Zero means no frame.
 */
#ifndef LINEAGE_FRAMES_H
#define LINEAGE_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

#define FRAMES_SHORT_LIST 8
#define FRAME_SETTLED UINT8_MAX

struct site;

struct frame_list {
	uint32_t head, tail;
	uint32_t count;
	uint32_t salt; /* unique, so that equal keys on different lists spread over the index */
	struct site *site;
	bool indexed; /* from when it grows long until it is empty */
};

struct frame {
	int64_t begin;
	int64_t key;
	int64_t missed; /* when it was moved to the list of missing frames */
	int64_t cycles; /* its thread's cycle count at the begin, or -1 */
	struct frame_list *list; /* NULL when free */
	uint32_t previous, next;
	uint32_t chain_previous, chain_next; /* circular, oldest first */
	uint32_t thread;
	uint32_t hop; /* its number in the history, or zero */
	uint16_t opening;
	uint8_t overtaken; /* how many later frames have ended before it, or FRAME_SETTLED */
	uint8_t fate; /* of a missing frame: an enum frame_fate */
};

struct frames {
	struct frame *pool;
	uint32_t *chains; /* the index's hash buckets, one for each frame of the pool */
	size_t capacity;
	uint32_t used; /* the highest number given out */
	uint32_t spare; /* the first free frame; @next leads to the others */
};

#define FRAMES_ANY_OPENING (-1)

/* The slow paths of the inline functions below. */
void frames_index(struct frames *frames, uint32_t number);
void frames_unindex(struct frames *frames, uint32_t number);
bool frames_make_spare(struct frames *frames);
struct frame *frames_search(const struct frames *frames, const struct frame_list *list, int64_t key,
			    int opening);

static inline void frames_link(struct frames *frames, uint32_t number, struct frame_list *list)
{
	struct frame *frame = &frames->pool[number];

	frame->list = list;
	frame->previous = list->tail;
	frame->next = 0;
	*(list->tail ? &frames->pool[list->tail].next : &list->head) = number;
	list->tail = number;
	if (unlikely(++list->count > FRAMES_SHORT_LIST || list->indexed))
		frames_index(frames, number);
}

static inline uint32_t frames_unlink(struct frames *frames, struct frame *frame)
{
	struct frame *pool = frames->pool;
	struct frame_list *list = frame->list;
	uint32_t previous = frame->previous, next = frame->next;
	uint32_t *link = previous ? &pool[previous].next : &list->head, number = *link;

	*link = next;
	*(next ? &pool[next].previous : &list->tail) = previous;
	list->count--;
	if (unlikely(list->indexed))
		frames_unindex(frames, number);
	return number;
}

/* Append a frame with this key to @list. The rest is the caller's to set. NULL without memory. */
static inline struct frame *frames_add(struct frames *frames, struct frame_list *list, int64_t key)
{
	struct frame *frame;
	uint32_t number;

	if (unlikely(!frames->spare) && !frames_make_spare(frames))
		return NULL;
	number = frames->spare;
	frame = &frames->pool[number];
	frames->spare = frame->next;
	frame->key = key;
	frames_link(frames, number, list);
	return frame;
}

static inline void frames_remove(struct frames *frames, struct frame *frame)
{
	uint32_t number = frames_unlink(frames, frame);

	frame->list = NULL;
	frame->next = frames->spare;
	frames->spare = number;
}

void frames_move(struct frames *frames, struct frame *frame, struct frame_list *list);

static inline bool frame_is(const struct frame *frame, int64_t key, int opening)
{
	return frame->key == key && (frame->opening == opening || opening == FRAMES_ANY_OPENING);
}

/* The oldest on @list with this key and opening, or NULL. */
static inline struct frame *frames_find(const struct frames *frames, const struct frame_list *list,
					int64_t key, int opening)
{
	if (!list->head)
		return NULL;
	if (likely(frame_is(&frames->pool[list->head], key, opening)))
		return &frames->pool[list->head];
	return frames_search(frames, list, key, opening);
}

static inline struct frame *frames_get(const struct frames *frames, uint32_t number)
{
	return number ? &frames->pool[number] : NULL;
}

void frames_release(struct frames *frames);

#endif
