// SPDX-License-Identifier: MIT
#include "store/encoder.h"

#include <stdlib.h>

#define INDEX_SIZE (2 * ENCODER_MAX_EVENTS)

struct encoder {
	struct bytes parts[ENCODER_PARTS];
	struct table threads; /* each id's place in the block's list, from 1 */
	uint32_t shape_count;
	uint16_t index[INDEX_SIZE]; /* the shapes, hashed */
	struct history histories[HISTORY_COUNT];
	struct shape shapes[1 + ENCODER_MAX_EVENTS];
};

struct encoder *encoder_new(void)
{
	return calloc(1, sizeof(struct encoder));
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	for (int i = 0; i < ENCODER_PARTS; i++)
		free(encoder->parts[i].data);
	table_release(&encoder->threads);
	free(encoder);
}

static struct bytes *column(struct encoder *encoder, enum column which)
{
	return &encoder->parts[1 + which];
}

static bool shape_fits(const struct shape *shape, const struct event *event)
{
	return shape->stage == event->stage && shape->stream == event->stream &&
	       shape->opening == event->opening && shape->kind == event->kind &&
	       shape->flags == event->flags && !(shape->traits & SHAPE_ARG) == !event->arg;
}

static uint16_t find_shape(struct encoder *encoder, const struct event *event)
{
	uint32_t i = hash_u64(
		(uint64_t)hash_u64((uint64_t)event->stage << 32 | event->opening << 8 | event->kind)
			<< 32 |
		(event->stream ^ (uint32_t)event->flags << 24));

	for (i %= INDEX_SIZE; encoder->index[i]; i = (i + 1) % INDEX_SIZE)
		if (shape_fits(&encoder->shapes[encoder->index[i]], event))
			return encoder->index[i];
	encoder->shapes[++encoder->shape_count] = (struct shape){
		.stage = event->stage,
		.stream = event->stream,
		.opening = event->opening,
		.kind = event->kind,
		.flags = event->flags,
		.traits = kind_traits(event->kind) | (event->arg ? SHAPE_ARG : 0),
		.history = event->stream % HISTORY_COUNT,
	};
	return encoder->index[i] = encoder->shape_count;
}

static struct shape *put_shape(struct encoder *encoder, struct shape *previous,
			       const struct event *event)
{
	uint16_t number = find_shape(encoder, event);
	uint16_t code = number == previous->successor ? 0 : number;

	bytes_byte(column(encoder, COLUMN_SHAPE_LOW), code);
	bytes_byte(column(encoder, COLUMN_SHAPE_HIGH), code >> 8);
	previous->successor = number;
	return &encoder->shapes[number];
}

static void put_split(struct bytes *columns, int64_t value)
{
	bytes_byte(&columns[0], value);
	bytes_byte(&columns[1], value >> 8);
	bytes_varint(&columns[2], zigzag(value >> 16));
}

static unsigned int key_hint(const struct history *history, const struct shape *shape, uint64_t key)
{
	if (history->keys[history_slot(history, shape, HINT_KEY_NEXT)] == key)
		return HINT_KEY_NEXT;
	for (unsigned int hint = HINT_KEY_BACK; hint <= HINT_KEY_MASK; hint++)
		if (history->keys[history_slot(history, shape, hint)] == key)
			return hint;
	return HINT_KEY_NEW;
}

static void put_thread(struct encoder *encoder, uint32_t thread)
{
	struct bytes *out = column(encoder, COLUMN_THREADS);
	uintptr_t place = (uintptr_t)table_get(&encoder->threads, thread);

	bytes_varint(out, place);
	if (place)
		return;
	bytes_varint(out, thread);
	if (table_put(&encoder->threads, thread, (void *)(encoder->threads.count + 1)))
		out->failed = true;
}

static void put_frame(struct encoder *encoder, struct shape *shape, const struct event *event)
{
	struct history *history = &encoder->histories[shape->history];
	uint64_t key = event->key;
	unsigned int hint = key_hint(history, shape, key), slot;

	if (hint == HINT_KEY_NEW) {
		bytes_varint(column(encoder, COLUMN_KEYS), zigzag(key - shape->key - shape->step));
		slot = history_add(history, key);
	} else {
		slot = history_slot(history, shape, hint);
	}
	if (event->thread == shape->thread) {
		hint |= HINT_THREAD_SHAPE;
	} else if (event->thread == history->threads[slot]) {
		hint |= HINT_THREAD_SLOT;
	} else {
		hint |= HINT_THREAD_STORED;
		put_thread(encoder, event->thread);
	}
	bytes_byte(column(encoder, COLUMN_HINTS), hint);
	shape_learn(shape, history, slot, event->thread);
}

/* An id that the names lack is stored as a plain number, which no reader takes for a name. */
static void list_names(struct shape *shape, struct roster *roster)
{
	if (shape->stage >= roster->stage_count)
		shape->traits &= ~SHAPE_STAGE;
	if (shape->stream >= roster->stream_count)
		shape->traits &= ~SHAPE_STREAM;
	if (shape->traits & SHAPE_STAGE)
		roster->stages[shape->stage].listed = true;
	if (shape->traits & SHAPE_STREAM)
		roster->streams[shape->stream].listed = true;
}

static void put_shapes(struct encoder *encoder, struct roster *roster)
{
	struct shape *first = &encoder->shapes[1], *end = first + encoder->shape_count;
	struct bytes *out = column(encoder, COLUMN_SHAPES);

	for (struct shape *shape = first; shape < end; shape++)
		list_names(shape, roster);
	roster_encode(roster, column(encoder, COLUMN_NAMES));

	bytes_varint(out, encoder->shape_count);
	for (const struct shape *shape = first; shape < end; shape++) {
		bytes_byte(out, shape->kind);
		bytes_byte(out, shape->flags);
		bytes_byte(out, shape->traits);
		bytes_varint(out, shape->traits & SHAPE_STAGE ? roster->stages[shape->stage].index :
								shape->stage);
		bytes_varint(out, shape->traits & SHAPE_STREAM ?
					  roster->streams[shape->stream].index :
					  shape->stream);
		bytes_byte(out, shape->history);
		bytes_varint(out, shape->opening);
	}
}

static void encoder_reset(struct encoder *encoder)
{
	for (int i = 0; i < ENCODER_PARTS; i++)
		encoder->parts[i].size = 0;
	table_release(&encoder->threads);
	encoder->shape_count = 0;
	encoder->shapes[0].successor = 0;
	memset(encoder->index, 0, sizeof(encoder->index));
	memset(encoder->histories, 0, sizeof(encoder->histories));
}

const struct bytes *encoder_run(struct encoder *encoder, struct roster *roster,
				const struct event *events, size_t count, int64_t base)
{
	struct shape *shape = &encoder->shapes[0];
	uint64_t time = base;

	encoder_reset(encoder);
	for (const struct event *event = events; event < events + count; event++) {
		shape = put_shape(encoder, shape, event);
		put_split(column(encoder, COLUMN_TIME), event->time - time);
		time = event->time;
		put_frame(encoder, shape, event);
		if (event->arg)
			put_split(column(encoder, COLUMN_ARG), event->arg);
	}
	put_shapes(encoder, roster);

	bytes_varint(&encoder->parts[0], COLUMN_COUNT);
	for (int i = 0; i < COLUMN_COUNT; i++)
		bytes_varint(&encoder->parts[0], column(encoder, i)->size);
	for (int i = 0; i < ENCODER_PARTS; i++)
		if (encoder->parts[i].failed)
			return NULL;
	return encoder->parts;
}
