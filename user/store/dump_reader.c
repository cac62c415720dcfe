// SPDX-License-Identifier: MIT
#include "store/dump_reader.h"

#include <errno.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "store/columns.h"
#include "store/decoder.h"
#include "store/note.h"
#include "store/scanner.h"
#include "store/block_index.h"

struct dump_reader {
	struct trace trace;
	const char *path;
	struct input_file input; /* at its start */
	/* blocks before the offset @resume, and from @stop on, are skipped */
	uint64_t resume, stop;
	struct scanner scanner;
	struct decoder *decoder; /* NULL until the first events, since it is large */
	z_stream zlib;
	uint8_t *inflated;
	size_t inflated_capacity;

	bool started;
	uint32_t recording;
	/* What the next header holds if nothing is missing. */
	uint64_t sequence, tally;
	uint64_t next_sequence; /* the lowest sequence number that the next header may have */
	int64_t reached; /* the time up to which nothing is missing */
	bool reached_whole; /* no event after that time has been yielded */
	bool decoding;
	struct block block;
	struct decoder_totals totals;
	struct event gap; /* to yield next, if its kind is set */
	struct event events[DUMP_READER_BATCH];
};

static int fail(const struct dump_reader *reader, int status, struct error *error)
{
	if (status == -EPROTONOSUPPORT)
		return error_set(error, status, "%s needs a newer stagetrace than " VERSION,
				 reader->path);
	return error_set(error, status, "cannot read %s: %s", reader->path, strerror(-status));
}

static int inflate_payload(struct dump_reader *reader, const uint8_t **payload)
{
	const struct block *block = &reader->block;
	z_stream *zlib = &reader->zlib;

	if (!(block->flags & BLOCK_DEFLATED))
		return 0;
	if (array_reserve(reader->inflated, reader->inflated_capacity, block->size + 1))
		return -ENOMEM;
	inflateReset(zlib);
	zlib->next_in = *payload;
	zlib->avail_in = block->stored_size;
	*payload = zlib->next_out = reader->inflated;
	zlib->avail_out = block->size;
	return inflate(zlib, Z_FINISH) == Z_STREAM_END && !zlib->avail_out ? 0 : -EBADMSG;
}

/*
 * Move the trace's end forward to @time. The wall time moves by the same amount, since only start,
 * clock and end blocks store it.
 */
static void extend(struct trace_info *info, int64_t time)
{
	if (time <= info->end.monotonic)
		return;
	if (info->end.wall)
		info->end.wall = (uint64_t)info->end.wall + (time - info->end.monotonic);
	info->end.monotonic = time;
}

static int take_note(struct dump_reader *reader, const uint8_t *payload)
{
	const struct block *block = &reader->block;
	struct trace_info *info = &reader->trace.info;
	struct clock_pair time = { .monotonic = block->first };

	if (!note_decode((struct cursor){ payload, payload + block->size, false }, &time.wall,
			 info))
		return -EBADMSG;
	if (block->type == BLOCK_START && !reader->started) {
		info->start = time;
		reader->sequence = block->sequence;
		reader->tally = block->tally;
		info->first =
			(struct trace_place){ block->recording, block->sequence, block->tally };
	}
	if (!reader->started || time.monotonic >= info->end.monotonic)
		info->end = time;
	info->unfinished = block->type != BLOCK_END;
	return 0;
}

/* Blocks of another recording turn up in a file after a power cut, or after cat. */
static bool block_belongs(const struct dump_reader *reader)
{
	return !reader->started ||
	       (reader->block.recording == reader->recording && reader->trace.info.unfinished &&
		reader->block.sequence >= reader->next_sequence);
}

/* Gives -EBADMSG for a block that is damage. */
static int take_block(struct dump_reader *reader, const uint8_t *payload)
{
	const struct block *block = &reader->block;
	int status;

	if (!block_belongs(reader))
		return -EBADMSG;
	switch (block->type) {
	case BLOCK_START:
	case BLOCK_CLOCK:
	case BLOCK_END:
		return inflate_payload(reader, &payload) ?: take_note(reader, payload);
	case BLOCK_EVENTS:
		reader->decoder = reader->decoder ?: decoder_new();
		if (!reader->decoder)
			return -ENOMEM;
		status = inflate_payload(reader, &payload) ?:
				 decoder_start(reader->decoder, block, payload,
					       &reader->trace.names);
		reader->decoding = !status;
		reader->totals = (struct decoder_totals){ .left = block->records };
		return status;
	default:
		return block->flags & BLOCK_ESSENTIAL ? -EPROTONOSUPPORT : 0;
	}
}

static void queue_gap(struct dump_reader *reader, int64_t until, uint64_t lost)
{
	if (lost > EVENT_TIME_LIMIT)
		lost = 0;
	reader->gap = (struct event){ .kind = EVENT_GAP,
				      .domain = DOMAIN_ALL,
				      .time = MIN(reader->reached, until),
				      .until = until,
				      .pause = reader->reached_whole ? GAP_UNRECORDED : 0,
				      .lost = lost };
	reader->trace.info.damage.uncounted |= !lost;
}

/*
 * Compare the counts in the block's header with the events that were yielded so far. If some are
 * missing, queue a gap for them.
 */
static void account(struct dump_reader *reader)
{
	const struct block *block = &reader->block;
	struct trace_info *info = &reader->trace.info;

	if (!reader->started) {
		/*
		 * A slice's counts continue those of the slice before. So without its start block,
		 * the number of events that are missing is not known.
		 */
		if (block->type != BLOCK_START) {
			info->start.monotonic = info->end.monotonic = block->first;
			info->first = (struct trace_place){ block->recording, block->sequence,
							    block->tally };
			reader->tally = block->tally;
		}
		reader->started = true;
		reader->recording = block->recording;
		reader->reached = block->first;
	}
	/* A late event can put a block's least time before the gap. */
	if (block->sequence != reader->sequence) {
		reader->reached_whole &= block->first >= reader->reached;
		queue_gap(reader, block->first >= reader->reached ? block->first : block->last,
			  block->tally - reader->tally);
		reader->reached_whole = false;
	}
	reader->sequence = reader->next_sequence = block->sequence;
	reader->tally = block->tally;
	if (block->type == BLOCK_EVENTS && block->records) {
		reader->next_sequence += block->records;
		extend(info, block->last);
	}
}

/* Gives 1, 0 at the end, or a negative errno. */
static int next_block(struct dump_reader *reader)
{
	const uint8_t *payload;
	int status;

	while ((status = scanner_next(&reader->scanner, &reader->block, &payload)) > 0) {
		status = take_block(reader, payload);
		if (status != -EBADMSG) {
			account(reader);
			return status ?: 1;
		}
		scanner_reject(&reader->scanner);
	}
	return status;
}

/* Take only the names, or the note, of the block at @offset. */
static int read_without_events(struct dump_reader *reader, uint64_t offset)
{
	const uint8_t *payload;
	int status;

	scanner_seek(&reader->scanner, offset);
	status = scanner_next(&reader->scanner, &reader->block, &payload);
	if (status > 0)
		status = take_block(reader, payload);
	reader->decoding = false;
	return status == -EBADMSG ? 0 : status;
}

/*
 * Go on to @until, or as far as whole blocks go, as if those between had been read. Before a
 * window, it stops early at a block that says which streams are expected.
 */
static int skip_blocks(struct dump_reader *reader, uint64_t until)
{
	uint64_t offset = reader->scanner.offset;
	struct block block;
	int status = 0;

	for (; !status && block_index_header(&reader->input, offset, &block);
	     offset = block_index_next(offset, &block)) {
		reader->sequence = reader->next_sequence = block.sequence;
		reader->tally = block.tally;
		if (offset >= until || (offset < reader->resume && block.flags & BLOCK_OPENINGS))
			break;
		reader->reached = block.last;
		extend(&reader->trace.info, block.last);
		if (block.flags & BLOCK_NEWS || block.type == BLOCK_END)
			status = read_without_events(reader, offset);
	}
	scanner_seek(&reader->scanner, offset);
	return status;
}

static void finish_block(struct dump_reader *reader)
{
	reader->decoding = false;
	reader->sequence += reader->totals.sound;
	reader->tally += reader->totals.tally;
	reader->trace.info.foreign_events += reader->totals.foreign;
	if (reader->totals.sound < reader->block.records) {
		scanner_reject(&reader->scanner);
		reader->reached = reader->block.first;
		reader->reached_whole = false;
	} else if (reader->block.records) {
		reader->reached_whole = true;
		reader->reached = reader->block.last;
	}
}

/* Tells whether there is a last gap, for damage that no later header measures. */
static bool finish_dump(struct dump_reader *reader)
{
	struct trace_info *info = &reader->trace.info;
	bool uncounted = info->damage.uncounted;
	bool cut = reader->scanner.ends_in_damage && info->unfinished;

	info->last = (struct trace_place){ reader->recording, reader->sequence, reader->tally };
	info->damage = reader->scanner.damage;
	info->damage.uncounted = uncounted;
	reader->scanner.ends_in_damage = false;
	if (cut)
		queue_gap(reader, info->end.monotonic, 0);
	return cut;
}

static int keep_openings(struct event *events, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (event_opens_or_closes(&events[i]))
			events[kept++] = events[i];
	return kept;
}

static int reader_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct dump_reader *reader = container_of(trace, struct dump_reader, trace);
	int count = 0;

	*events = reader->events;
	while (!count) {
		if (reader->gap.kind == EVENT_GAP) {
			reader->events[count++] = reader->gap;
			reader->gap.kind = 0;
		} else if (reader->decoding && reader->totals.left) {
			count = decoder_next(reader->decoder, reader->events, DUMP_READER_BATCH,
					     &reader->totals);
			if (reader->block.first < trace_began(&trace->info))
				trace_stretch(&trace->info, &trace->names, reader->events, count);
			if (reader->scanner.offset <= reader->resume)
				count = keep_openings(reader->events, count);
		} else if (reader->decoding) {
			int status = 0;

			finish_block(reader);
			if (reader->scanner.offset < reader->resume)
				status = skip_blocks(reader, reader->resume);
			if (status)
				return fail(reader, status, error);
		} else if (reader->scanner.offset >= reader->stop) {
			int status = skip_blocks(reader, UINT64_MAX);

			if (status)
				return fail(reader, status, error);
			finish_dump(reader);
			reader->gap.kind = 0;
			break;
		} else {
			int status = next_block(reader);

			if (status < 0)
				return fail(reader, status, error);
			if (!status && !finish_dump(reader))
				break;
		}
	}
	return count;
}

/*
 * Find the trace's start and end. The block headers give the end. A second reader decodes the
 * blocks whose spans may move the start back, or all blocks if the dump is damaged.
 */
static int reader_measure(struct trace *trace, struct error *error)
{
	struct dump_reader *reader = container_of(trace, struct dump_reader, trace);
	struct trace *second = NULL;
	const struct event *events;
	struct block_index index;
	bool sound;
	int status;

	if (!reader->input.seekable)
		return fail(reader, -ESPIPE, error);
	sound = block_index_make(&index, &reader->input, INT64_MIN, INT64_MAX);
	if (sound)
		extend(&trace->info, index.end);
	if (sound && !index.early)
		return 0;
	status = dump_reader_start(&second, &reader->input, reader->path, error);
	if (!second)
		return status;
	do
		status = second->read(second, &events, error);
	while (status > 0 &&
	       (!sound ||
		container_of(second, struct dump_reader, trace)->scanner.offset <= index.early));
	trace->info.start = second->info.start;
	trace->info.stretched = second->info.stretched;
	extend(&trace->info, second->info.end.monotonic);
	second->close(second);
	return MIN(status, 0);
}

static int reader_focus(struct trace *trace, int64_t from, int64_t to, struct error *error)
{
	struct dump_reader *reader = container_of(trace, struct dump_reader, trace);
	struct block_index index;
	int status;

	if (!block_index_make(&index, &reader->input, from, to))
		return 0;
	reader->resume = index.resume;
	reader->stop = index.stop;
	status = skip_blocks(reader, index.resume);
	return status ? fail(reader, status, error) : 0;
}

struct dump_reach dump_reader_reach(struct trace *trace, int64_t from)
{
	struct dump_reader *reader = container_of(trace, struct dump_reader, trace);
	struct block_index index;

	if (block_index_make(&index, &reader->input, from, INT64_MAX))
		return index.reach;
	return (struct dump_reach){ .window = from, .last = INT64_MIN };
}

static void reader_close(struct trace *trace)
{
	struct dump_reader *reader = container_of(trace, struct dump_reader, trace);

	names_release(&trace->names);
	scanner_release(&reader->scanner);
	inflateEnd(&reader->zlib);
	free(reader->inflated);
	free(reader->decoder);
	free(reader);
}

static int refuse(const struct dump_reader *reader, int status, struct error *error)
{
	const char *path = reader->path;

	if (status == -ENODATA)
		return error_set(error, status, "%s is empty", path);
	if (status == -EBADMSG)
		return error_set(error, status,
				 "%s is a dump, but is cut or damaged before its "
				 "first whole block: nothing in it can be read",
				 path);
	if (status != -EMEDIUMTYPE)
		return fail(reader, status, error);
	return error_set(error, status,
			 "%s is not a dump from 'stagetrace record', nor Chrome trace JSON", path);
}

static int reader_start(struct dump_reader *reader)
{
	int status;

	if (inflateInit2(&reader->zlib, -MAX_WBITS) != Z_OK)
		return -ENOMEM;
	status = scanner_start(&reader->scanner);
	if (status != DUMP_VERSION)
		return status < 0 ? status : -EPROTONOSUPPORT;
	status = next_block(reader);
	return status > 0 ? 0 : status ?: -EBADMSG;
}

int dump_reader_start(struct trace **trace, const struct input_file *input, const char *path,
		      struct error *error)
{
	struct dump_reader *reader = calloc(1, sizeof(*reader));
	int status;

	if (!reader)
		return error_no_memory(error);
	reader->trace.read = reader_read;
	reader->trace.measure = reader_measure;
	reader->trace.focus = reader_focus;
	reader->trace.close = reader_close;
	reader->trace.info.unfinished = true;
	reader->path = path;
	reader->input = reader->scanner.input = *input;
	reader->stop = UINT64_MAX;

	status = reader_start(reader);
	if (status) {
		refuse(reader, status, error);
		reader_close(&reader->trace);
		return status;
	}
	*trace = &reader->trace;
	return 0;
}

int dump_reader_open(struct trace **trace, int fd, const char *path, struct error *error)
{
	struct input_file input;
	int status = input_file_open(&input, fd);

	if (status)
		return error_set(error, status, "cannot read %s: %s", path, strerror(-status));
	return dump_reader_start(trace, &input, path, error);
}
