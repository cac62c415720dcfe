/* SPDX-License-Identifier: MIT */
/*
 * What the encoder and the decoder of an event block share: its columns, and the state from which
 * both predict each event. The state starts afresh in every block, so that each stands alone.
 */
#ifndef STORE_COLUMNS_H
#define STORE_COLUMNS_H

#include <stdbool.h>

#include "model/event.h"

enum column {
	COLUMN_NAMES,
	COLUMN_SHAPES,
	COLUMN_KEYS,
	COLUMN_THREADS,
	/* One byte for each event. */
	COLUMN_SHAPE_LOW,
	COLUMN_SHAPE_HIGH,
	COLUMN_HINTS,
	/* A split number takes three columns: its two low bytes, then the rest as a varint. */
	COLUMN_TIME,
	COLUMN_ARG = COLUMN_TIME + 3,
	/* A block may lack the columns from here on. */
	COLUMN_OPTIONAL = COLUMN_ARG + 3,
	COLUMN_DESCRIPTIONS = COLUMN_OPTIONAL,
	COLUMN_STACKS,
	COLUMN_COUNT,
};

enum shape_trait {
	SHAPE_ARG = 1 << 0, /* the argument is stored, and otherwise zero */
	SHAPE_STAGE = 1 << 1, /* the stage is an index into the block's names, not a plain number */
	SHAPE_STREAM = 1 << 2, /* likewise */
};

/*
 * Each event has a hint byte. Its low bits say where to find the event's key, and its high bits
 * where to find the thread.
 */
enum hint {
	HINT_KEY_NEXT = 0, /* the history's slot after the one that the shape used last */
	HINT_KEY_NEW = 1, /* it is in the key column, and takes a new slot */
	HINT_KEY_BACK = 2, /* and up: so many slots before the newest */
	HINT_KEY_MASK = 0x3f,
	HINT_THREAD_SHAPE = 0x00,
	HINT_THREAD_SLOT = 0x40,
	HINT_THREAD_STORED = 0x80,
};

#define HISTORY_COUNT 256
#define HISTORY_SLOTS 64

/* A stream's latest frames. Every stage sees much the same keys in much the same order. */
struct key_history {
	uint64_t keys[HISTORY_SLOTS];
	uint32_t threads[HISTORY_SLOTS];
	uint32_t newest;
};

/*
 * The fields that many events have in common, and what the last of those events held. It starts
 * with the same bytes that an event ends with, so that they are compared or copied all at once.
 */
struct shape {
	uint32_t stage;
	uint32_t stream;
	uint32_t thread;
	uint16_t opening;
	uint8_t kind;
	uint8_t flags;

	uint64_t key;
	uint64_t step; /* from the key before */
	uint16_t successor; /* the shape that came next; they count from 1 */
	uint8_t traits;
	uint8_t history;
	uint8_t slot;
};

#define SHAPE_SHARED_SIZE (sizeof(struct event) - offsetof(struct event, stage))
#define SHAPE_SHARES(field)               \
	(offsetof(struct shape, field) == \
	 offsetof(struct event, field) - offsetof(struct event, stage))

_Static_assert(SHAPE_SHARES(stage) && SHAPE_SHARES(stream) && SHAPE_SHARES(thread) &&
		       SHAPE_SHARES(opening) && SHAPE_SHARES(kind) && SHAPE_SHARES(flags) &&
		       offsetof(struct shape, key) == SHAPE_SHARED_SIZE,
	       "a shape starts as an event ends");

static inline unsigned int key_history_add(struct key_history *history, uint64_t key)
{
	history->newest = (history->newest + 1) % HISTORY_SLOTS;
	history->keys[history->newest] = key;
	return history->newest;
}

/* The slot that a hint other than HINT_KEY_NEW names. */
static inline unsigned int key_history_slot(const struct key_history *history,
					    const struct shape *shape, unsigned int hint)
{
	return (hint == HINT_KEY_NEXT ? shape->slot + 1u : history->newest + HINT_KEY_BACK - hint) %
	       HISTORY_SLOTS;
}

static inline void shape_learn(struct shape *shape, struct key_history *history, unsigned int slot,
			       uint32_t thread)
{
	uint64_t key = history->keys[slot];

	shape->step = key - shape->key;
	shape->key = key;
	shape->slot = slot;
	shape->thread = history->threads[slot] = thread;
}

static inline uint8_t kind_traits(uint8_t kind, uint8_t flags)
{
	const struct event event = { .kind = kind, .flags = flags };

	return (event_has_stage(&event) ? SHAPE_STAGE : 0) |
	       (event_has_stream(&event) ? SHAPE_STREAM : 0);
}

static inline bool event_opens_or_closes(const struct event *event)
{
	return event->kind == EVENT_OPEN || event->kind == EVENT_CLOSE;
}

/* What an event adds to the tally in later blocks' headers. */
static inline uint64_t event_tally(const struct event *event)
{
	return event->kind == EVENT_GAP ? (uint64_t)event->lost : event_weight(event);
}

#endif
