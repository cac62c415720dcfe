// SPDX-License-Identifier: MIT
#include "store/encoder.h"

#include <stdlib.h>

#include "store/block_stacks.h"

#define INDEX_SIZE (2 * ENCODER_MAX_EVENTS)

struct encoder {
	struct bytes parts[ENCODER_PARTS];
	struct table threads; /* each id's place in the block's list, from 1 */
	struct block_stacks stacks;
	uint32_t shape_count;
	uint16_t index[INDEX_SIZE]; /* the shapes, hashed */
	struct key_history histories[HISTORY_COUNT];
	uint64_t highest[HISTORY_COUNT]; /* no key in that history is above it */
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
	block_stacks_release(&encoder->stacks);
	free(encoder);
}

static struct bytes *column(struct encoder *encoder, enum column which)
{
	return &encoder->parts[1 + which];
}

static inline bool shape_fits(const struct shape *shape, const struct event *event)
{
	const char *ours = (const char *)shape,
		   *its = (const char *)event + offsetof(struct event, stage);
	const size_t thread = offsetof(struct shape, thread),
		     opening = offsetof(struct shape, opening);

	return !memcmp(ours, its, thread) &&
	       !memcmp(ours + opening, its + opening, SHAPE_SHARED_SIZE - opening) &&
	       !(shape->traits & SHAPE_ARG) == !event->arg;
}

static __attribute__((noinline)) uint16_t find_shape(struct encoder *encoder,
						     const struct event *event)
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
		.traits = kind_traits(event->kind, event->flags) | (event->arg ? SHAPE_ARG : 0),
		.history = event->stream % HISTORY_COUNT,
	};
	return encoder->index[i] = encoder->shape_count;
}

static void put_split(struct bytes *columns, int64_t value)
{
	bytes_byte(&columns[0], value);
	bytes_byte(&columns[1], value >> 8);
	bytes_varint(&columns[2], zigzag(value >> 16));
}

static unsigned int key_hint(const struct key_history *history, uint64_t *highest,
			     const struct shape *shape, uint64_t key)
{
	if (history->keys[key_history_slot(history, shape, HINT_KEY_NEXT)] == key)
		return HINT_KEY_NEXT;
	if (key > *highest) {
		*highest = key;
		return HINT_KEY_NEW;
	}
	for (unsigned int hint = HINT_KEY_BACK; hint <= HINT_KEY_MASK; hint++)
		if (history->keys[key_history_slot(history, shape, hint)] == key)
			return hint;
	return HINT_KEY_NEW;
}

static __attribute__((noinline)) void put_thread(struct encoder *encoder, uint32_t thread)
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

/* Gives the hint. */
static uint8_t put_frame(struct encoder *encoder, struct shape *shape, const struct event *event)
{
	struct key_history *history = &encoder->histories[shape->history];
	uint64_t key = event->key;
	unsigned int hint = key_hint(history, &encoder->highest[shape->history], shape, key), slot;

	if (unlikely(hint == HINT_KEY_NEW)) {
		bytes_varint(column(encoder, COLUMN_KEYS), zigzag(key - shape->key - shape->step));
		slot = key_history_add(history, key);
	} else {
		slot = key_history_slot(history, shape, hint);
	}
	if (event->thread == shape->thread) {
		hint |= HINT_THREAD_SHAPE;
	} else if (event->thread == history->threads[slot]) {
		hint |= HINT_THREAD_SLOT;
	} else {
		hint |= HINT_THREAD_STORED;
		put_thread(encoder, event->thread);
	}
	shape_learn(shape, history, slot, event->thread);
	return hint;
}

static void put_times(struct encoder *encoder, const struct event *events, size_t count,
		      uint64_t time)
{
	struct bytes *columns = column(encoder, COLUMN_TIME);
	uint8_t *low = bytes_extend(&columns[0], count), *middle = bytes_extend(&columns[1], count);
	uint8_t *rest = bytes_extend(&columns[2], count * VARINT_MAX);

	if (!low || !middle || !rest)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t step = events[i].time - time;

		time = events[i].time;
		low[i] = step;
		middle[i] = step >> 8;
		rest = varint_put(rest, zigzag(step >> 16));
	}
	columns[2].size = rest - columns[2].data;
}

static void put_argument(struct encoder *encoder, const struct stacks *stacks,
			 const struct event *event)
{
	struct event stored = { .arg = event->arg };

	if (unlikely(event->kind == EVENT_SAMPLE))
		stored.stack = block_stacks_list(&encoder->stacks, stacks, event->stack);
	put_split(column(encoder, COLUMN_ARG), stored.arg);
}

static void put_events(struct encoder *encoder, const struct stacks *stacks,
		       const struct event *events, size_t count)
{
	uint8_t *low = bytes_extend(column(encoder, COLUMN_SHAPE_LOW), count);
	uint8_t *high = bytes_extend(column(encoder, COLUMN_SHAPE_HIGH), count);
	uint8_t *hints = bytes_extend(column(encoder, COLUMN_HINTS), count);
	struct shape *shape = &encoder->shapes[0];

	if (!low || !high || !hints)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct event *event = &events[i];
		uint16_t code = 0;

		if (!shape->successor || !shape_fits(&encoder->shapes[shape->successor], event))
			code = shape->successor = find_shape(encoder, event);
		shape = &encoder->shapes[shape->successor];
		low[i] = code;
		high[i] = code >> 8;
		hints[i] = put_frame(encoder, shape, event);
		if (event->arg)
			put_argument(encoder, stacks, event);
	}
}

/* An id that the names lack is stored as a plain number, which no reader takes for a name. */
static void list_names(struct shape *shape, struct block_names *listing)
{
	if (shape->stage >= listing->stage_count)
		shape->traits &= ~SHAPE_STAGE;
	if (shape->stream >= listing->stream_count)
		shape->traits &= ~SHAPE_STREAM;
	if (shape->traits & SHAPE_STAGE)
		listing->stages[shape->stage].listed = true;
	if (shape->traits & SHAPE_STREAM)
		listing->streams[shape->stream].listed = true;
}

static void put_shapes(struct encoder *encoder, struct block_names *listing)
{
	struct shape *first = &encoder->shapes[1], *end = first + encoder->shape_count;
	struct bytes *out = column(encoder, COLUMN_SHAPES);

	for (struct shape *shape = first; shape < end; shape++)
		list_names(shape, listing);
	block_names_encode(listing, column(encoder, COLUMN_NAMES),
			   column(encoder, COLUMN_DESCRIPTIONS));

	bytes_varint(out, encoder->shape_count);
	for (const struct shape *shape = first; shape < end; shape++) {
		bytes_byte(out, shape->kind);
		bytes_byte(out, shape->flags);
		bytes_byte(out, shape->traits);
		bytes_varint(out, shape->traits & SHAPE_STAGE ?
					  listing->stages[shape->stage].index :
					  shape->stage);
		bytes_varint(out, shape->traits & SHAPE_STREAM ?
					  listing->streams[shape->stream].index :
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
	memset(encoder->highest, 0, sizeof(encoder->highest));
}

const struct bytes *encoder_run(struct encoder *encoder, struct block_names *listing,
				const struct event *events, size_t count, int64_t base)
{
	encoder_reset(encoder);
	put_times(encoder, events, count, base);
	put_events(encoder, &listing->names->stacks, events, count);
	block_stacks_encode(&encoder->stacks, column(encoder, COLUMN_STACKS));
	put_shapes(encoder, listing);

	bytes_varint(&encoder->parts[0], COLUMN_COUNT);
	for (int i = 0; i < COLUMN_COUNT; i++)
		bytes_varint(&encoder->parts[0], column(encoder, i)->size);
	for (int i = 0; i < ENCODER_PARTS; i++)
		if (encoder->parts[i].failed)
			return NULL;
	return encoder->parts;
}
