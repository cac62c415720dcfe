// SPDX-License-Identifier: MIT
#include "store/decoder.h"

#include <errno.h>
#include <stdlib.h>

#include "store/columns.h"
#include "store/block_names.h"
#include "store/block_stacks.h"

/* A trait that only the decoder uses: events of this shape must go through get_special(). */
#define SHAPE_SPECIAL (1 << 7)
#define SHAPE_TRAITS (SHAPE_ARG | SHAPE_STAGE | SHAPE_STREAM)

struct decoder {
	struct cursor columns[COLUMN_COUNT];
	int64_t first, last;
	uint64_t time;
	uint32_t position;
	uint32_t previous; /* shape */
	uint32_t shape_count, thread_count;
	struct block_ids ids;
	struct block_stack_ids stack_ids;
	struct key_history histories[HISTORY_COUNT];
	uint32_t threads[1 + BLOCK_MAX_RECORDS];
	uint32_t stored[1 + BLOCK_MAX_RECORDS]; /* those of the events being decoded, in order */
	struct shape shapes[1 + BLOCK_MAX_RECORDS];
};

struct decoder *decoder_new(void)
{
	return calloc(1, sizeof(struct decoder));
}

static bool find_columns(struct decoder *decoder, const struct block *block, const uint8_t *payload)
{
	struct cursor in = { payload, payload + block->size, false };
	uint32_t count = cursor_bounded(&in, UINT8_MAX), sizes[UINT8_MAX] = { 0 };

	for (uint32_t i = 0; i < count; i++)
		sizes[i] = cursor_bounded(&in, BLOCK_MAX_SIZE);
	if (in.failed || count < COLUMN_OPTIONAL)
		return false;
	for (int i = 0; i < COLUMN_COUNT; i++) {
		bool bytewise = i >= COLUMN_SHAPE_LOW && i <= COLUMN_TIME + 1;

		if (sizes[i] > cursor_left(&in) || (bytewise && sizes[i] != block->records))
			return false;
		decoder->columns[i] = (struct cursor){ in.at, in.at + sizes[i], false };
		in.at += sizes[i];
	}
	return true;
}

static uint32_t get_id(struct cursor *in, bool named, const uint32_t *ids, uint32_t count)
{
	uint32_t value = cursor_bounded(in, UINT32_MAX);

	if (!named)
		return value;
	in->failed |= value >= count;
	return in->failed ? 0 : ids[value];
}

static bool shape_is_named(const struct shape *shape)
{
	return (shape->traits & (SHAPE_STAGE | SHAPE_STREAM)) ==
	       kind_traits(shape->kind, shape->flags);
}

static void get_shape(struct shape *shape, struct cursor *in, const struct block_ids *ids)
{
	*shape = (struct shape){ .kind = cursor_byte(in) };
	shape->flags = cursor_byte(in);
	shape->traits = cursor_byte(in) & SHAPE_TRAITS;
	shape->stage = get_id(in, shape->traits & SHAPE_STAGE, ids->stages, ids->stage_count);
	shape->stream = get_id(in, shape->traits & SHAPE_STREAM, ids->streams, ids->stream_count);
	shape->history = cursor_byte(in);
	shape->opening = cursor_bounded(in, UINT16_MAX);
	if (shape->kind > EVENT_DROP || shape->flags & EVENT_CARRIED || shape->traits & SHAPE_ARG ||
	    !shape_is_named(shape))
		shape->traits |= SHAPE_SPECIAL;
}

/*
 * Clear only the key histories that this block uses. All of them together are several times the
 * size of a usual block.
 */
static void clear_histories(struct decoder *decoder)
{
	bool cleared[HISTORY_COUNT] = { false };

	for (uint32_t i = 1; i <= decoder->shape_count; i++) {
		uint8_t history = decoder->shapes[i].history;

		if (!cleared[history])
			memset(&decoder->histories[history], 0, sizeof(struct key_history));
		cleared[history] = true;
	}
}

int decoder_start(struct decoder *decoder, const struct block *block, const uint8_t *payload,
		  struct names *names)
{
	struct cursor *shapes = &decoder->columns[COLUMN_SHAPES];
	int status;

	if (!find_columns(decoder, block, payload))
		return -EBADMSG;
	status = block_names_decode(&decoder->ids, names, &decoder->columns[COLUMN_NAMES],
				    &decoder->columns[COLUMN_DESCRIPTIONS]);
	if (!status)
		status = block_stacks_decode(&decoder->stack_ids, &names->stacks,
					     &decoder->columns[COLUMN_STACKS]);
	if (status)
		return status;
	decoder->shape_count = cursor_bounded(shapes, block->records);
	for (uint32_t i = 1; i <= decoder->shape_count; i++)
		get_shape(&decoder->shapes[i], shapes, &decoder->ids);

	decoder->time = decoder->first = block->first;
	decoder->last = block->last;
	decoder->position = decoder->previous = decoder->thread_count = 0;
	decoder->shapes[0].successor = 0;
	clear_histories(decoder);
	return shapes->failed ? -EBADMSG : 0;
}

/* Read the threads that these @hints say are stored. */
static void get_threads(struct decoder *decoder, const uint8_t *hints, uint32_t records)
{
	struct cursor in = decoder->columns[COLUMN_THREADS];
	size_t count = 0;

	for (size_t i = 0; i < records; i++)
		count += !!(hints[i] & HINT_THREAD_STORED);
	for (size_t i = 0; i < count; i++) {
		uint32_t place = cursor_bounded(&in, decoder->thread_count);

		if (unlikely(!place)) {
			place = ++decoder->thread_count;
			decoder->threads[place] = cursor_bounded(&in, UINT32_MAX);
		}
		decoder->stored[i] = decoder->threads[place];
	}
	decoder->columns[COLUMN_THREADS] = in;
}

/*
 * Fills in the key and the thread. Where pools of threads take frames in turn, hints come at
 * random, so the thread is chosen by an array index and not by a branch that would be mispredicted.
 */
static inline void get_frame(struct decoder *decoder, struct shape *shape, unsigned int hint,
			     const uint32_t **stored, struct event *event)
{
	struct key_history *history = &decoder->histories[shape->history];
	unsigned int key_hint = hint & HINT_KEY_MASK, slot;
	uint32_t threads[4];

	if (unlikely(key_hint == HINT_KEY_NEW)) {
		uint64_t residual = unzigzag(cursor_varint(&decoder->columns[COLUMN_KEYS]));

		slot = key_history_add(history, shape->key + shape->step + residual);
	} else {
		slot = key_history_slot(history, shape, key_hint);
	}
	threads[0] = shape->thread;
	threads[1] = history->threads[slot];
	threads[2] = threads[3] = **stored;
	*stored += hint / HINT_THREAD_STORED;
	event->thread = threads[hint / HINT_THREAD_SLOT];
	event->key = history->keys[slot];
	shape_learn(shape, history, slot, event->thread);
}

static inline uint64_t join(uint8_t low, uint8_t middle, struct cursor *rest)
{
	return unzigzag(cursor_varint(rest)) << 16 | middle << 8 | low;
}

static bool is_time(int64_t time)
{
	return time >= -EVENT_TIME_LIMIT && time <= EVENT_TIME_LIMIT;
}

/* The rules for each kind's argument and key. A new kind of event is entered here. */
bool event_check(struct event *event)
{
	bool is_length = event->arg >= 0 && is_time(event->arg);

	switch (event->kind) {
	case EVENT_END:
		return is_time(event->work);
	case EVENT_PACKET_LOSS:
		return (uint64_t)event->packets <= UINT32_MAX;
	case EVENT_WORK:
	case EVENT_FACT:
		return is_length;
	case EVENT_SPAN:
		return is_length && is_time(event->time - event->length);
	case EVENT_AWAY:
		return is_length && event->blocked >= 0 && is_time(event->blocked) &&
		       is_time(event->time - event->cpu_wait - event->blocked);
	case EVENT_WAIT:
		if (event->reason >= WAIT_REASON_COUNT)
			event->reason = WAIT_UNKNOWN;
		return is_length && event->spread >= 0 && is_time(event->spread) &&
		       is_time(event->time - MAX(event->length, event->spread));
	case EVENT_SAMPLE:
		if (event->reason >= WAIT_REASON_COUNT)
			event->reason = WAIT_UNKNOWN;
		return true;
	case EVENT_USAGE:
		return is_length && event->cpu >= 0 && is_time(event->cpu);
	case EVENT_GAP:
		if (event->domain >= DOMAIN_COUNT)
			event->domain = DOMAIN_ALL;
		event->until = MAX(event->until, event->time);
		return is_length && is_time(event->until);
	default:
		return true;
	}
}

/* Finish an event that is no plain begin, end or drop, and tell whether to yield it. */
static __attribute__((noinline)) bool get_special(struct decoder *decoder,
						  const struct shape *shape, struct event *event,
						  struct decoder_totals *totals)
{
	bool timely = event->time >= decoder->first && event->time <= decoder->last;
	struct cursor *arg = &decoder->columns[COLUMN_ARG];

	if (shape->traits & SHAPE_ARG)
		event->arg = join(cursor_byte(&arg[0]), cursor_byte(&arg[1]), &arg[2]);
	if (event->kind >= EVENT_KIND_COUNT) {
		totals->foreign++;
		return false;
	}
	if (!timely || !shape_is_named(shape) || !event_check(event))
		return false;
	if (event->kind == EVENT_SAMPLE) {
		if (event->stack > decoder->stack_ids.count)
			return false;
		event->stack = decoder->stack_ids.stacks[event->stack];
	}
	/* The caller counts one for each event. */
	totals->tally += event_tally(event) - 1;
	return true;
}

/* Fills in the times, and tells whether all lie within the block's range. */
static bool get_times(struct decoder *decoder, struct event *events, uint32_t records)
{
	const uint8_t *low = decoder->columns[COLUMN_TIME].at + decoder->position;
	const uint8_t *middle = decoder->columns[COLUMN_TIME + 1].at + decoder->position;
	struct cursor rest = decoder->columns[COLUMN_TIME + 2];
	const uint64_t first = decoder->first;
	uint64_t time = decoder->time, furthest = 0;

	for (size_t i = 0; i < records; i++) {
		time += join(low[i], middle[i], &rest);
		events[i].time = time;
		furthest = MAX(furthest, time - first);
	}
	decoder->columns[COLUMN_TIME + 2] = rest;
	decoder->time = time;
	return furthest <= decoder->last - first;
}

/* Gives the number of events, or -1 if the columns make no sense. */
static int get_events(struct decoder *decoder, struct event *events, uint32_t records,
		      struct decoder_totals *totals)
{
	const uint8_t *low = decoder->columns[COLUMN_SHAPE_LOW].at + decoder->position;
	const uint8_t *high = decoder->columns[COLUMN_SHAPE_HIGH].at + decoder->position;
	const uint8_t *hints = decoder->columns[COLUMN_HINTS].at + decoder->position;
	/*
	 * If any time is out of range, the mask has every bit set. Every shape has some trait, so
	 * each event then goes through get_special(), which checks its time.
	 */
	const uint8_t check_mask = get_times(decoder, events, records) ? SHAPE_SPECIAL : UINT8_MAX;
	struct shape *shape = &decoder->shapes[decoder->previous];
	const uint32_t *stored = decoder->stored;
	size_t count = records;

	get_threads(decoder, hints, records);
	for (size_t i = 0; i < records; i++) {
		uint32_t number = low[i] | high[i] << 8;
		struct event *event = &events[i];

		number = number ?: shape->successor;
		if (unlikely(number - 1 >= decoder->shape_count))
			return -1;
		shape->successor = number;
		shape = &decoder->shapes[number];
		event->arg = 0;
		memcpy((char *)event + offsetof(struct event, stage), shape, SHAPE_SHARED_SIZE);
		get_frame(decoder, shape, hints[i], &stored, event);
		if (shape->traits & check_mask && !get_special(decoder, shape, event, totals)) {
			event->kind = EVENT_KIND_COUNT;
			count--;
		}
	}
	decoder->position += records;
	decoder->previous = shape - decoder->shapes;
	for (int i = 0; i < COLUMN_COUNT; i++)
		if (decoder->columns[i].failed)
			return -1;
	for (size_t i = 0, kept = 0; count < records && i < records; i++)
		if (events[i].kind < EVENT_KIND_COUNT)
			events[kept++] = events[i];
	return count;
}

size_t decoder_next(struct decoder *decoder, struct event *events, size_t room,
		    struct decoder_totals *totals)
{
	struct decoder_totals batch = { 0 };
	uint32_t records = MIN(room, totals->left);
	int count = get_events(decoder, events, records, &batch);

	if (count < 0) {
		totals->left = 0;
		return 0;
	}
	totals->left -= records;
	totals->sound += count + batch.foreign;
	totals->foreign += batch.foreign;
	totals->tally += count + batch.tally;
	return count;
}
