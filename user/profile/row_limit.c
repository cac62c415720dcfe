// SPDX-License-Identifier: MIT
#include "profile/row_limit.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"
#include "model/stream_life.h"

#define BATCH_SIZE 256
/*
 * Up to this many streams are taken to be permanent, like cameras, and not connections that come
 * and go. The limit on the rows of closed streams does not apply then.
 */
#define FEW_STREAMS 128
/*
 * Forgetting takes a pass over all the rows, so it is done in bulk. One pass frees a quarter of the
 * limit on closed rows. To make room for an open stream, it runs only if closed streams hold over
 * 1/64 of the limit on all rows.
 */
#define FORGET_DIVISOR 4
#define LEAST_GAIN_DIVISOR 64
/* Odd, and far from any small difference between two ids. */
#define OPENING_STRIDE 16387

struct limited_stream {
	uint64_t close_number;
	uint32_t rows;
	struct stream_life life;
	bool overflows; /* it gets no more rows until it closes, so that no frame changes rows */
	bool forgotten;
};

struct batch {
	struct row_limit *limit;
	size_t count;
	int err;
	struct event events[BATCH_SIZE];
};

static void batch_flush(struct batch *batch)
{
	const struct event_sink *sink = &batch->limit->sink;

	if (batch->count && !batch->err)
		batch->err = sink->write(sink->context, batch->events, batch->count);
	batch->count = 0;
}

static struct event *batch_add(struct batch *batch, const struct event *event)
{
	if (batch->count == BATCH_SIZE)
		batch_flush(batch);
	batch->events[batch->count] = *event;
	return &batch->events[batch->count++];
}

/*
 * Move an event to the shared stream, NAMES_OTHER_STREAMS. Each original stream gets an opening
 * number of its own there, so that equal keys of different streams are not confused.
 */
static void batch_add_shared(struct batch *batch, const struct event *event)
{
	struct event *shared = batch_add(batch, event);

	shared->opening = (uint16_t)(event->stream + event->opening * OPENING_STRIDE);
	shared->stream = batch->limit->other;
}

struct closed_stream {
	uint64_t closed;
	uint32_t id;
};

static int by_close(const void *left, const void *right)
{
	return COMPARE(((const struct closed_stream *)left)->closed,
		       ((const struct closed_stream *)right)->closed);
}

/* The stream of each closed row, the longest closed first. NULL when out of memory. */
static struct closed_stream *list_closed(const struct row_limit *limit)
{
	struct closed_stream *list = calloc(limit->closed_rows, sizeof(*list));
	size_t count = 0;

	for (size_t i = 0; list && i < limit->rows.capacity; i++) {
		uint32_t id = (uint32_t)limit->rows.slots[i].key;

		if (limit->rows.slots[i].value && limit->streams[id].life.closed)
			list[count++] =
				(struct closed_stream){ limit->streams[id].close_number, id };
	}
	if (list)
		qsort(list, count, sizeof(*list), by_close);
	return list;
}

static int drop_forgotten_rows(struct row_limit *limit)
{
	struct table old = limit->rows;
	int err = 0;

	limit->rows = (struct table){ 0 };
	for (const struct table_slot *slot = old.slots; slot < old.slots + old.capacity; slot++)
		if (!err && slot->value && limit->streams[(uint32_t)slot->key].rows)
			err = table_put(&limit->rows, slot->key, slot->value);
	table_release(&old);
	return err;
}

/* Fills in an event for each stream that it forgets, and gives their number. */
static size_t forget_rows(struct row_limit *limit, const struct closed_stream *rows, size_t count,
			  int64_t time, struct event *events)
{
	size_t forgotten = 0;

	for (size_t i = 0; i < count; i++) {
		struct limited_stream *stream = &limit->streams[rows[i].id];

		if (!stream->rows)
			continue;
		limit->closed_rows -= stream->rows;
		*stream = (struct limited_stream){ .life = stream->life, .forgotten = true };
		events[forgotten++] = (struct event){ .time = time,
						      .heir = limit->other,
						      .stream = rows[i].id,
						      .kind = EVENT_FORGET };
	}
	return forgotten;
}

static void forget_oldest(struct batch *batch, int64_t time)
{
	struct row_limit *limit = batch->limit;
	size_t count = MIN(limit->closed_rows, limit->max_closed_rows / FORGET_DIVISOR + 1);
	struct event *events = calloc(count, sizeof(*events));
	struct closed_stream *rows = list_closed(limit);

	batch_flush(batch);
	if (!events || !rows)
		batch->err = -ENOMEM;
	if (!batch->err) {
		count = forget_rows(limit, rows, count, time, events);
		batch->err = drop_forgotten_rows(limit) ?:
				     limit->sink.write(limit->sink.context, events, count);
	}
	free(events);
	free(rows);
}

static void take_close(struct batch *batch, const struct event *event)
{
	struct row_limit *limit = batch->limit;
	struct limited_stream *stream = &limit->streams[event->stream];

	batch_add(batch, event);
	if (stream->overflows)
		batch_add_shared(batch, event);
	if (!stream_life_take(&stream->life, event))
		return;
	stream->overflows = false;
	stream->close_number = ++limit->closes;
	limit->closed_rows += stream->rows;
	if (limit->closed_rows > limit->max_closed_rows)
		forget_oldest(batch, event->time);
}

static bool find_room(struct batch *batch, struct limited_stream *stream, int64_t time)
{
	struct row_limit *limit = batch->limit;

	if (stream->overflows)
		return false;
	if (stream->life.closed)
		return limit->rows.count < limit->max_rows;
	if (limit->rows.count >= limit->max_rows &&
	    limit->closed_rows > limit->max_rows / LEAST_GAIN_DIVISOR)
		forget_oldest(batch, time);
	stream->overflows = limit->rows.count >= limit->max_rows;
	return !stream->overflows;
}

/* A row from before the counting started may have open frames, and so is never turned away. */
static bool add_row(struct batch *batch, const struct event *event, uint64_t key)
{
	struct row_limit *limit = batch->limit;
	struct limited_stream *stream = &limit->streams[event->stream];
	bool is_old =
		event->stream < limit->uncounted_streams && event->stage < limit->uncounted_stages;

	if ((!is_old && !find_room(batch, stream, event->time)) || batch->err)
		return false;
	batch->err = table_put(&limit->rows, key, limit);
	stream->rows++;
	limit->closed_rows += stream->life.closed;
	stream->forgotten = false;
	return true;
}

static void take_frame(struct batch *batch, const struct event *event)
{
	struct row_limit *limit = batch->limit;
	struct limited_stream *stream = &limit->streams[event->stream];
	uint64_t key = (uint64_t)event->stage << 32 | event->stream;

	if (unlikely(stream_life_take(&stream->life, event)))
		limit->closed_rows -= stream->rows;
	if (likely(table_get(&limit->rows, key)) || add_row(batch, event, key))
		batch_add(batch, event);
	else
		batch_add_shared(batch, event);
}

static bool needs_counting(const struct row_limit *limit)
{
	const struct names *names = limit->names;
	uint64_t most = (uint64_t)names->stage_count * names->stream_count;

	return most >
	       (names->stream_count > FEW_STREAMS ? limit->max_closed_rows : limit->max_rows);
}

int row_limit_write(void *context, const struct event *events, size_t count)
{
	struct row_limit *limit = context;
	struct batch batch;

	if (likely(!needs_counting(limit))) {
		limit->uncounted_stages = limit->names->stage_count;
		limit->uncounted_streams = limit->names->stream_count;
		return limit->sink.write(limit->sink.context, events, count);
	}
	batch.limit = limit;
	batch.count = 0;
	batch.err =
		array_reserve(limit->streams, limit->stream_capacity, limit->names->stream_count);
	for (const struct event *event = events; event < events + count && !batch.err; event++) {
		bool is_limited = event_has_stream(event) && event->stream != limit->other;

		if (is_limited && event_has_stage(event))
			take_frame(&batch, event);
		else if (is_limited && event->kind == EVENT_CLOSE)
			take_close(&batch, event);
		else
			batch_add(&batch, event);
	}
	batch_flush(&batch);
	return batch.err;
}

void row_limit_mark_streams(const struct row_limit *limit, struct stream_set *used)
{
	static const struct limited_stream unseen;

	for (size_t id = 0; id < used->size; id++) {
		const struct limited_stream *stream =
			id < limit->stream_capacity ? &limit->streams[id] : &unseen;

		if (stream->rows || stream->overflows ||
		    (id < limit->uncounted_streams && !stream->forgotten))
			stream_set_add(used, id);
	}
}

void row_limit_release(struct row_limit *limit)
{
	table_release(&limit->rows);
	free(limit->streams);
}
