/* SPDX-License-Identifier: MIT */
/*
 * The frames that may yet end. Each is on one list of its lane, in the order of arrival. Short
 * lists are searched, and long ones have an index by key. They are named by number, since the pool
 * moves as it grows; zero is none.
 */
#ifndef PROFILE_FRAMES_H
#define PROFILE_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lane;

struct frame_list {
	uint32_t head, tail;
	uint32_t count;
	uint32_t salt; /* unique, so that equal keys on different lists spread over the index */
	struct lane *lane;
	bool indexed; /* from when it grows long until it is empty */
};

struct frame {
	int64_t begin;
	int64_t key;
	int64_t missed; /* when it was given up for missing */
	int64_t cycles; /* its thread's at the begin, or -1 */
	struct frame_list *list; /* NULL when free */
	uint32_t previous, next;
	uint32_t chain_previous, chain_next; /* circular, oldest first */
	uint32_t thread;
	uint16_t opening;
	uint8_t overtaken;
	uint8_t fate; /* of a missing frame: an enum frame_fate */
};

struct frames {
	struct frame *pool;
	uint32_t *chains; /* as many as the pool holds */
	size_t capacity;
	uint32_t used; /* the highest number given out */
	uint32_t spare; /* the free ones, through next */
};

#define FRAMES_ANY_OPENING (-1)

/* Append a frame with this key to @list. The rest is the caller's to set. NULL without memory. */
struct frame *frames_add(struct frames *frames, struct frame_list *list, int64_t key);

void frames_remove(struct frames *frames, struct frame *frame);
void frames_move(struct frames *frames, struct frame *frame, struct frame_list *list);

/* The oldest on @list with this key and opening, or NULL. */
struct frame *frames_find(const struct frames *frames, const struct frame_list *list, int64_t key,
			  int opening);

static inline struct frame *frames_get(const struct frames *frames, uint32_t number)
{
	return number ? &frames->pool[number] : NULL;
}

void frames_release(struct frames *frames);

#endif
