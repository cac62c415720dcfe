// SPDX-License-Identifier: MIT
#include "store/dump_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "store/note.h"
#include "store/spool.h"

#define BLOCK_AGE NS_PER_S

struct dump_writer {
	struct spool *spool;
	struct encoder *encoder;
	struct roster roster;
	struct block next; /* the fields that every header has */
	bool wait;
	int status;
	int64_t last_tick;
	uint64_t lost;
	size_t count;
	struct event events[ENCODER_MAX_EVENTS];
};

static int64_t clamp_time(int64_t time)
{
	return MAX(MIN(time, EVENT_TIME_LIMIT), -EVENT_TIME_LIMIT);
}

static int add_note(struct dump_writer *writer, enum block_type type, struct clock_pair time,
		    const struct trace_info *info)
{
	struct block block = writer->next;
	struct bytes payload = { 0 };
	int status;

	block.type = type;
	block.first = block.last = clamp_time(time.monotonic);
	note_encode(&payload, time.wall, info);
	status = payload.failed ? -ENOMEM : spool_add(writer->spool, &block, &payload, 1);
	free(payload.data);
	return status;
}

/* Put one gap in the place of the waiting events, among which may be an earlier such gap. */
static void discard_events(struct dump_writer *writer)
{
	struct event gap = { .kind = EVENT_GAP, .stream = DOMAIN_ALL };

	if (!writer->count)
		return;
	gap.time = gap.key = writer->events[0].time;
	for (const struct event *event = writer->events; event < writer->events + writer->count;
	     event++) {
		gap.time = MIN(gap.time, event->time);
		gap.key = MAX(gap.key, event->kind == EVENT_GAP ? event->key : event->time);
		gap.arg = (uint64_t)gap.arg + event_tally(event);
		writer->lost += event_weight(event);
	}
	writer->events[0] = gap;
	writer->count = 1;
}

static int add_events(struct dump_writer *writer)
{
	struct block block = writer->next;
	const struct bytes *parts;

	if (!writer->count && !writer->roster.has_news)
		return 0;
	block.type = BLOCK_EVENTS;
	block.records = writer->count;
	block.first = block.last = writer->count ? writer->events[0].time : writer->last_tick;
	for (size_t i = 0; i < writer->count; i++) {
		block.first = MIN(block.first, writer->events[i].time);
		block.last = MAX(block.last, writer->events[i].time);
		writer->next.tally += event_tally(&writer->events[i]);
	}
	block.first = clamp_time(block.first);
	block.last = clamp_time(block.last);
	writer->next.sequence += writer->count;
	writer->count = 0;

	parts = encoder_run(writer->encoder, &writer->roster, writer->events, block.records,
			    block.first);
	return parts ? spool_add(writer->spool, &block, parts, ENCODER_PARTS) : -ENOMEM;
}

static int close_block(struct dump_writer *writer)
{
	if (spool_has_room(writer->spool, writer->wait))
		return add_events(writer);
	discard_events(writer);
	return 0;
}

/*
 * Flags change how frames pair. The events that came before a change go out under the old flags, so
 * that a reader pairs them as a live profile did.
 */
static int follow_names(struct dump_writer *writer)
{
	int status = writer->status ?: spool_status(writer->spool);

	if (!status && writer->count && writer->roster.revision != writer->roster.names->revision &&
	    spool_has_room(writer->spool, writer->wait))
		status = add_events(writer);
	return status ?: roster_update(&writer->roster);
}

int dump_writer_write(void *context, const struct event *events, size_t count)
{
	struct dump_writer *writer = context;
	int status = follow_names(writer);

	for (size_t i = 0; i < count && !status; i++) {
		if (events[i].kind >= EVENT_RAW)
			continue;
		writer->events[writer->count++] = events[i];
		if (writer->count == ENCODER_MAX_EVENTS)
			status = close_block(writer);
	}
	return writer->status = status;
}

int dump_writer_tick(struct dump_writer *writer, struct clock_pair now)
{
	int status = follow_names(writer);

	/* While the disk is behind, the events are better off waiting here. */
	if (!status && now.monotonic - writer->last_tick >= BLOCK_AGE &&
	    spool_has_room(writer->spool, writer->wait)) {
		status = add_events(writer) ?: add_note(writer, BLOCK_CLOCK, now, NULL);
		writer->last_tick = now.monotonic;
	}
	return writer->status = status;
}

uint64_t dump_writer_lost(const struct dump_writer *writer)
{
	return writer->lost;
}

static int writer_free(struct dump_writer *writer)
{
	int status = writer->spool ? spool_close(writer->spool) : 0;

	encoder_free(writer->encoder);
	roster_release(&writer->roster);
	free(writer);
	return status;
}

int dump_writer_open(struct dump_writer **result, int fd, const struct names *names,
		     const struct trace_info *info, const struct dump_options *options,
		     struct error *error)
{
	struct dump_writer *writer = calloc(1, sizeof(*writer));
	size_t backlog = options && options->backlog ? options->backlog : DUMP_DEFAULT_BACKLOG;
	int status;

	if (!writer)
		return error_no_memory(error);
	writer->roster.names = names;
	writer->wait = options && options->wait;
	writer->last_tick = info->start.monotonic;
	writer->next.version = DUMP_VERSION;
	writer->next.recording = hash_u64(info->start.monotonic) ^ hash_u64(~info->start.wall);
	writer->encoder = encoder_new();

	status = writer->encoder ? spool_open(&writer->spool, fd, backlog) : -ENOMEM;
	status = status ?: add_note(writer, BLOCK_START, info->start, info);
	if (status) {
		writer_free(writer);
		return error_set(error, status, "cannot start the dump: %s", strerror(-status));
	}
	*result = writer;
	return 0;
}

int dump_writer_close(struct dump_writer *writer, struct clock_pair end, struct error *error)
{
	int status, written;

	if (!writer)
		return 0;
	status = follow_names(writer) ?: add_events(writer);
	status = status ?: add_note(writer, BLOCK_END, end, NULL);
	written = writer_free(writer);
	status = status ?: written;
	if (status)
		return error_set(error, status,
				 "cannot write the dump: %s; what was written can still be read",
				 strerror(-status));
	return 0;
}
