// SPDX-License-Identifier: MIT
#include "store/dump_writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/note.h"
#include "store/spool.h"

#define BLOCK_AGE NS_PER_S

struct dump_writer {
	struct block_sink *sink;
	struct spool *spool;
	struct encoder *encoder;
	struct block_names listing;
	struct block next; /* the fields that every header has */
	bool wait, abandoned;
	bool has_opens;
	int64_t (*reach)(void *context);
	void *context;
	int status;
	int64_t last_tick;
	uint64_t lost;
	uint64_t size; /* since the last start block */
	struct trace_info info;
	char unfound[TRACE_UNFOUND_SIZE];
	size_t count, capacity;
	struct event events[ENCODER_MAX_EVENTS];
};

static int64_t clamp_time(int64_t time)
{
	return time_shift(time, 0);
}

static int add_note(struct dump_writer *writer, enum block_type type, struct clock_pair time,
		    const struct trace_info *info)
{
	struct block_label label = { .block = writer->next };
	struct bytes payload = { 0 };
	int status;

	label.role = type == BLOCK_CLOCK && info ? ROLE_TRIGGER : ROLE_PLAIN;
	label.block.type = type;
	label.block.first = label.block.last = clamp_time(time.monotonic);
	note_encode(&payload, time.wall, info);
	status = payload.failed ? -ENOMEM : spool_add(writer->spool, &label, &payload, 1);
	writer->size += BLOCK_HEADER_SIZE + payload.size;
	free(payload.data);
	return status;
}

/* Put one gap in the place of the waiting events, among which may be an earlier such gap. */
static void discard_events(struct dump_writer *writer)
{
	struct event gap = { .kind = EVENT_GAP, .domain = DOMAIN_ALL, .pause = GAP_UNRECORDED };

	if (!writer->count)
		return;
	gap.time = gap.until = writer->events[0].time;
	for (const struct event *event = writer->events; event < writer->events + writer->count;
	     event++) {
		gap.time = MIN(gap.time, event->time);
		gap.until = MAX(gap.until, event->kind == EVENT_GAP ? event->until : event->time);
		gap.lost = (uint64_t)gap.lost + event_tally(event);
		writer->lost += event_weight(event);
	}
	writer->events[0] = gap;
	writer->count = 1;
}

static int add_block(struct dump_writer *writer, const struct event *events, size_t count,
		     enum block_role role)
{
	struct block_label label = { .block = writer->next, .role = role };
	struct block *block = &label.block;
	int64_t first = count ? events[0].time : writer->last_tick, last = first;
	const struct bytes *parts;
	size_t plain = 0;

	block->type = BLOCK_EVENTS;
	block->flags = writer->listing.has_news ? BLOCK_NEWS : 0;
	block->records = count;
	for (size_t i = 0; i < count; i++) {
		first = MIN(first, events[i].time);
		last = MAX(last, events[i].time);
		if (likely(event_is_plain(&events[i]))) {
			plain++;
			continue;
		}
		label.tally += event_tally(&events[i]);
		label.weight += event_weight(&events[i]);
		if (likely(events[i].kind < EVENT_CLOSE))
			continue;
		writer->has_opens |= events[i].kind == EVENT_OPEN;
		if (writer->has_opens && event_opens_or_closes(&events[i]))
			block->flags |= BLOCK_OPENINGS;
	}
	label.tally += plain;
	label.weight += plain;
	block->first = clamp_time(first);
	block->last = clamp_time(last);
	/* Only the sink knows whether carried frames will be written, so it numbers them. */
	if (role != ROLE_CARRIED) {
		writer->next.sequence += count;
		writer->next.tally += label.tally;
	}

	parts = encoder_run(writer->encoder, &writer->listing, events, count, block->first);
	if (!parts)
		return -ENOMEM;
	writer->size += BLOCK_HEADER_SIZE;
	for (int i = 0; i < ENCODER_PARTS; i++)
		writer->size += parts[i].size;
	return spool_add(writer->spool, &label, parts, ENCODER_PARTS);
}

/* A block can list only so many streams, and each of its events may have another. */
static size_t block_room(const struct dump_writer *writer)
{
	return writer->listing.stream_count > BLOCK_MAX_STREAMS ? BLOCK_MAX_STREAMS :
								  BLOCK_MAX_RECORDS;
}

static int add_events(struct dump_writer *writer)
{
	size_t count = writer->count, done = 0;
	int status;

	writer->count = 0;
	if (!count && !writer->listing.has_news)
		return 0;
	do {
		size_t length = MIN(count - done, block_room(writer));

		status = add_block(writer, writer->events + done, length, ROLE_PLAIN);
		done += length;
	} while (!status && done < count);
	return status;
}

/*
 * Write a reach block, which says how far back the frames that are open or have just ended began.
 * It must follow all the events that @writer->reach has taken into account.
 */
static int add_reach(struct dump_writer *writer, int64_t now)
{
	struct block_label label = { .block = writer->next };
	int64_t reach;

	if (!writer->reach)
		return 0;
	label.block.type = BLOCK_REACH;
	label.block.last = clamp_time(now);
	reach = writer->reach(writer->context);
	label.block.first = clamp_time(MIN(reach, now));
	writer->size += BLOCK_HEADER_SIZE;
	return spool_add(writer->spool, &label, NULL, 0);
}

static int add_end(struct dump_writer *writer, struct clock_pair time)
{
	struct trace_info info = { .millicores = writer->info.millicores };

	memcpy(info.unfound, writer->unfound, sizeof(info.unfound));
	return add_reach(writer, time.monotonic) ?:
						   add_note(writer, BLOCK_END, time,
				    *info.unfound || info.millicores ? &info : NULL);
}

static int close_block(struct dump_writer *writer)
{
	int status = 0;

	if (spool_has_room(writer->spool, writer->wait))
		status = add_events(writer);
	else
		discard_events(writer);
	spool_wake(writer->spool);
	return status;
}

/*
 * Flags change how frames pair. The events that came before a change go out under the old flags, so
 * that a reader pairs them as a live profile did.
 */
static int follow_names(struct dump_writer *writer)
{
	int status = writer->status ?: spool_status(writer->spool);

	if (!status && writer->count &&
	    writer->listing.revision != writer->listing.names->revision &&
	    spool_has_room(writer->spool, writer->wait))
		status = add_events(writer);
	return status ?: block_names_update(&writer->listing);
}

int dump_writer_write(void *context, const struct event *events, size_t count)
{
	struct dump_writer *writer = context;
	int status = follow_names(writer);

	for (const struct event *end = events + count; events < end && !status;) {
		const struct event *full =
			events + MIN((size_t)(end - events), writer->capacity - writer->count);
		struct event *to = writer->events + writer->count;

		for (; events < full; events++)
			if (likely(events->kind < EVENT_RAW))
				*to++ = *events;
		writer->count = to - writer->events;
		if (writer->count == writer->capacity)
			status = close_block(writer);
	}
	return writer->status = status;
}

int dump_writer_tick(struct dump_writer *writer, struct clock_pair now)
{
	int status = follow_names(writer);

	/*
	 * While the backlog is full, leave the events in the writer's buffer rather than discard
	 * them.
	 */
	if (!status && now.monotonic - writer->last_tick >= BLOCK_AGE &&
	    spool_has_room(writer->spool, writer->wait)) {
		status = add_events(writer) ?: add_reach(writer, now.monotonic);
		status = status ?: add_note(writer, BLOCK_CLOCK, now, NULL);
		writer->last_tick = now.monotonic;
		spool_wake(writer->spool);
	}
	return writer->status = status;
}

void dump_writer_set_backlog(struct dump_writer *writer, size_t backlog)
{
	spool_set_backlog(writer->spool, backlog);
}

void dump_writer_set_unfound(struct dump_writer *writer, const char *names)
{
	snprintf(writer->unfound, sizeof(writer->unfound), "%s", names);
}

void dump_writer_set_cores(struct dump_writer *writer, uint32_t millicores)
{
	writer->info.millicores = millicores;
}

uint64_t dump_writer_size(struct dump_writer *writer)
{
	return spool_has_room(writer->spool, false) ? writer->size : 0;
}

void dump_writer_note_clock(struct dump_writer *writer, int64_t error)
{
	writer->info.clock_errors[0] = error;
}

int dump_writer_cut(struct dump_writer *writer, struct clock_pair time, const struct event *open,
		    size_t count, bool finish)
{
	int status = follow_names(writer) ?: add_events(writer);

	if (!status && finish)
		status = add_end(writer, time);
	status = status ?: add_note(writer, BLOCK_START, time, &writer->info);
	if (!status && count)
		status = add_block(writer, open, MIN(count, block_room(writer)), ROLE_CARRIED);
	writer->last_tick = time.monotonic;
	writer->size = 1;
	spool_wake(writer->spool);
	return writer->status = status;
}

int dump_writer_trigger(struct dump_writer *writer, struct clock_pair time, const char *reason)
{
	struct trace_info info = writer->info;

	snprintf(info.trigger, sizeof(info.trigger), "%s", reason);
	writer->status = writer->status ?: add_note(writer, BLOCK_CLOCK, time, &info);
	spool_wake(writer->spool);
	return writer->status;
}

void dump_writer_mark_streams(const struct dump_writer *writer, struct stream_set *used)
{
	stream_set_add_events(used, writer->events, writer->count);
}

uint64_t dump_writer_lost(const struct dump_writer *writer)
{
	return writer->lost;
}

void dump_writer_abandon(struct dump_writer *writer)
{
	writer->abandoned = true;
}

static int writer_free(struct dump_writer *writer)
{
	int status = writer->spool ? spool_close(writer->spool) : 0;
	int closed = writer->sink ? writer->sink->close(writer->sink) : 0;

	encoder_free(writer->encoder);
	block_names_release(&writer->listing);
	free(writer);
	return status ?: closed;
}

int dump_writer_open(struct dump_writer **result, int fd, const struct names *names,
		     const struct trace_info *info, const struct dump_options *options,
		     struct error *error)
{
	struct dump_writer *writer = calloc(1, sizeof(*writer));
	size_t backlog = options && options->backlog ? options->backlog :
						       memory_budget_share(NULL, BUDGET_BACKLOG);
	struct block_sink *sink =
		options && options->sink ? options->sink : file_sink_new(fd, NULL);
	int status;

	if (!writer) {
		if (sink)
			sink->close(sink);
		return error_no_memory(error);
	}
	writer->sink = sink;
	writer->info = *info;
	writer->capacity = ENCODER_MAX_EVENTS;
	if (options && options->block_events)
		writer->capacity = MIN(options->block_events, writer->capacity);
	writer->listing.names = names;
	writer->wait = options && options->wait;
	writer->reach = options ? options->reach : NULL;
	writer->context = options ? options->context : NULL;
	writer->last_tick = info->start.monotonic;
	writer->next.version = DUMP_VERSION;
	writer->next.recording = hash_u64(info->start.monotonic) ^ hash_u64(~info->start.wall);
	writer->encoder = encoder_new();

	status = sink && writer->encoder ? spool_open(&writer->spool, sink, backlog) : -ENOMEM;
	status = status ?: add_note(writer, BLOCK_START, info->start, info);
	if (status) {
		writer_free(writer);
		return error_set(error, status, "cannot start the dump: %s", strerror(-status));
	}
	spool_wake(writer->spool);
	*result = writer;
	return 0;
}

int dump_writer_close(struct dump_writer *writer, struct clock_pair end, struct error *error)
{
	int status, written;

	if (!writer)
		return 0;
	status = follow_names(writer) ?: add_events(writer);
	if (!status && !writer->abandoned)
		status = add_end(writer, end);
	written = writer_free(writer);
	status = status ?: written;
	if (status)
		return error_set(error, status,
				 "cannot write the dump: %s; what was written can still be read",
				 strerror(-status));
	return 0;
}
