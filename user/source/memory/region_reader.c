// SPDX-License-Identifier: MIT
#include "source/memory/region_reader.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/util.h"
#include "interpret/ffmpeg/piece.h"
#include "uapi/runtime_record.h"
#include "uapi/gst_record.h"

/* Thread ids are below 2^22. */
#define THREAD_BITS 22
/* No machine loses events faster than this, so a higher count means a corrupt region. */
#define MOST_LOST_PER_NS 64
/* Covers the error of the clock map. */
#define GAP_MARGIN NS_PER_US

_Static_assert((int)RECORD_BEGIN == EVENT_BEGIN && (int)RECORD_END == EVENT_END &&
		       (int)RECORD_DROP == EVENT_DROP && (int)RECORD_SPAN == EVENT_SPAN &&
		       (int)RECORD_CLOSE == EVENT_CLOSE && (int)RECORD_PARENT == EVENT_PARENT &&
		       (int)RECORD_CHILD == EVENT_CHILD,
	       "a record's kind is its event's");
_Static_assert((int)RECORD_CYCLES == EVENT_CYCLES && (int)RECORD_USER_CYCLES == EVENT_USER_CYCLES,
	       "and so are its flags");

int region_file_check(int fd, struct stat *status)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;

	if (seals < 0 || fstatfs(fd, &system) || system.f_type != TMPFS_MAGIC)
		return -EBADMSG;
	if (!(seals & F_SEAL_SHRINK))
		return -EAGAIN;
	return fstat(fd, status) ? -EBADMSG : 0;
}

uint32_t region_thread_offset(pid_t pid, uint32_t own_pid)
{
	return own_pid == (uint32_t)pid ? 0 :
					  (pid % (UINT32_MAX >> THREAD_BITS) + 1) << THREAD_BITS;
}

static int reader_map(struct region_reader *reader, uint32_t capacity)
{
	uint32_t magic, version, fresh;
	struct pool *pool = &reader->pool;

	if (pread(reader->fd, &magic, 4, offsetof(struct region, magic)) != 4 ||
	    pread(reader->fd, &version, 4, offsetof(struct region, version)) != 4 ||
	    pread(reader->fd, &fresh, 4, offsetof(struct region, pool.fresh)) != 4)
		return -EBADMSG;
	if (magic != REGION_MAGIC)
		return magic ? -EBADMSG : -EAGAIN;
	if (version != REGION_VERSION)
		return -EPROTO;
	if (!region_lock(reader->fd, SIDE_RECORDER))
		return -EBUSY;

	pool->limit = MIN(reader->context->contact.chunk_limit, capacity);
	/* A killed recorder may have left the gate open, with a higher limit than ours. */
	pool->mapped = sizeof(void *) == 8 ? capacity : MIN(MAX(pool->limit, 2 * fresh), capacity);
	reader->region = mmap(NULL, region_size(pool->mapped), PROT_READ | PROT_WRITE, MAP_SHARED,
			      reader->fd, 0);
	if (reader->region == MAP_FAILED)
		return -errno;
	madvise(reader->region, region_size(pool->mapped), MADV_DONTDUMP);
	reader->handles.region = pool->region = reader->region;
	return 0;
}

int region_reader_open(struct region_reader **opened, struct region_context *context, int fd,
		       pid_t pid)
{
	struct region_reader *reader;
	struct stat status;
	char path[32];
	int result = region_file_check(fd, &status);

	if (result)
		return result;
	if (status.st_size <= (off_t)region_size(0) ||
	    status.st_size > (off_t)region_size(REGION_CHUNKS))
		return -EBADMSG;
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return -ENOMEM;
	reader->context = context;
	reader->handles.space = &context->space;
	reader->pid = pid;
	reader->number = ++context->opened;
	reader->inode = status.st_ino;
	/*
	 * Open the file again, for a description that only we hold. Its lock is then released when
	 * we exit.
	 */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	reader->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (reader->fd < 0) {
		result = -errno;
		goto free_reader;
	}
	result = reader_map(reader, (status.st_size - region_size(0)) / sizeof(struct chunk));
	if (result)
		goto close_fd;
	reader->thread_offset = region_thread_offset(pid, load_relaxed(&reader->region->pid));
	*opened = reader;
	return 0;

close_fd:
	close(reader->fd);
free_reader:
	free(reader);
	return result;
}

void region_reader_stop(struct region_reader *reader)
{
	reader->stopped = true;
	store_release(&reader->region->gate, 0);
}

void region_reader_close(struct region_reader *reader)
{
	if (!reader)
		return;
	region_reader_stop(reader);
	store_relaxed(&reader->region->contact.address, 0);
	alarm_close(reader->alarm);
	munmap(reader->region, region_size(reader->pool.mapped));
	close(reader->fd);
	pool_release(&reader->pool);
	handles_release(&reader->handles);
	free(reader);
}

/* If @result says that the region is corrupt, stop reading it. That does not fail the recording. */
static int reader_check_result(struct region_reader *reader, int result)
{
	if (result != -EBADMSG)
		return result;
	region_reader_stop(reader);
	reader->state = REGION_BROKEN;
	return 0;
}

int region_reader_start(struct region_reader *reader)
{
	const struct contact *contact = &reader->context->contact;
	struct region *region = reader->region;
	int result;

	reader->state = REGION_RECORDING;
	reader->gate = load_acquire(&region->gate);
	reader->adopted = reader->gate && load_relaxed(&region->contact.token) == contact->token;
	if (reader->adopted) {
		pool_adopt(&reader->pool);
		return 0;
	}

	region_reader_stop(reader);
	region_set_contact(region, contact);
	result = pool_reclaim(&reader->pool);
	if (result)
		return reader_check_result(reader, result);
	store_relaxed(&region->lost.since, 0);
	reader->lost = load_relaxed(&region->lost.count);
	reader->gate = region_open_gate(region, contact->counter);
	reader->stopped = false;
	return 0;
}

int region_reader_scan(struct region_reader *reader)
{
	uint32_t gate;

	/*
	 * Check this first, so that the scan below finds all that the program wrote before it
	 * exited.
	 */
	reader->gone = !region_is_locked(reader->fd, SIDE_LIBRARY);
	if (reader->state != REGION_RECORDING)
		return 0;
	gate = load_relaxed(&reader->region->gate);
	if (load_relaxed(&reader->region->magic) != REGION_MAGIC ||
	    gate != (reader->stopped ? 0 : reader->gate))
		return reader_check_result(reader, -EBADMSG);
	return reader_check_result(reader, pool_scan(&reader->pool));
}

int region_context_flush(struct region_context *context, const struct event_sink *sink)
{
	size_t count = context->batch_count;

	context->batch_count = 0;
	return count ? sink->write(sink->context, context->batch, count) : 0;
}

/* Add the event that has just been filled in to the batch, and flush that if it is full. */
static int context_commit(struct region_context *context, const struct event_sink *sink)
{
	if (++context->batch_count < ARRAY_SIZE(context->batch))
		return 0;
	return region_context_flush(context, sink);
}

int region_context_gap(struct region_context *context, const struct event_sink *sink, int64_t from,
		       int64_t to, uint64_t count)
{
	context->batch[context->batch_count] = (struct event){
		.kind = EVENT_GAP,
		.time = from - GAP_MARGIN,
		.until = to + GAP_MARGIN,
		.lost = (int64_t)count,
		.domain = DOMAIN_MEMORY,
	};
	return context_commit(context, sink);
}

static bool span_convert(const struct record *record, struct event *event)
{
	if (record->arg > record->time || record->arg < -EVENT_TIME_LIMIT ||
	    record->time > EVENT_TIME_LIMIT || record->time - record->arg > EVENT_TIME_LIMIT)
		return false;
	event->time = record->time;
	event->length = record->time - record->arg;
	return true;
}

/*
 * The ns to add to a timestamp, so that within one tick of a slow clock a begin sorts before an
 * end, and an end before a close.
 */
static int stamp_rank(uint8_t kind)
{
	return kind < EVENT_RAW ? (kind != EVENT_BEGIN) + (kind == EVENT_CLOSE) : 0;
}

static bool stamp_convert(const struct region_context *context, int64_t stamp, bool counter,
			  uint8_t kind, int64_t *time)
{
	if (counter) {
		if (!clock_map_convert(&context->clock, stamp, time))
			return false;
	} else {
		if (stamp <= 0 || stamp > context->now + NS_PER_S)
			return false;
		*time = stamp;
	}
	*time += stamp_rank(kind);
	return true;
}

/* Fails like record_convert(). */
static __attribute__((noinline)) int runtime_record_convert(struct region_reader *reader,
							    struct event *event)
{
	int stage;

	if (event->kind == RUNTIME_RECORD_REFUSAL) {
		if (reader->refusal_count < ARRAY_SIZE(reader->refusals))
			reader->refusals[reader->refusal_count++] = event->stage;
		return -ECANCELED;
	}
	reader->calls_runtimes = true;
	event->arg = (int64_t)((uint64_t)reader->number << 32 | (uint32_t)event->arg);
	if (!runtime_record_has_stage(event->kind, event->flags))
		return 0;
	stage = handles_stage(&reader->handles, event->stage);
	event->stage = stage;
	return MIN(stage, 0);
}

/* Fails with -ENOMEM, or with another errno for a record that is not valid. */
static int record_convert(struct region_reader *reader, const struct record *record, bool counter,
			  struct event *event)
{
	*event = (struct event){ .kind = RECORD_KIND(record->tag), .key = record->key };
	if (event->kind == EVENT_SPAN ? !span_convert(record, event) :
					!stamp_convert(reader->context, record->time, counter,
						       event->kind, &event->time))
		return -EINVAL;
	if (event->kind >= EVENT_RAW) {
		if (reader->context->space.unwanted & PHASE_EXECUTE)
			return -ECANCELED;
		event->flags = RECORD_FLAGS(record->tag);
		event->stage = RECORD_STAGE(record->tag);
		event->stream = record->stream;
		event->arg = (uint32_t)record->arg;
		return runtime_record_is(event->kind) ? runtime_record_convert(reader, event) : 0;
	}
	if (event->kind == EVENT_PARENT || event->kind == EVENT_CHILD) {
		if (reader->context->space.unwanted & PHASE_EXECUTE)
			return -ECANCELED;
		event->token = (uint8_t)record->arg;
		return handles_stream(&reader->handles, record->stream, event);
	}
	if (event->kind > EVENT_CLOSE)
		return -EINVAL;
	if (unlikely(RECORD_FLAGS(record->tag)) && event->kind <= EVENT_END) {
		event->flags = RECORD_FLAGS(record->tag) & (EVENT_CYCLES | EVENT_USER_CYCLES);
		event->cycles = event->flags ? record->arg & (EVENT_TIME_LIMIT - 1) : 0;
	}
	if (event->kind != EVENT_CLOSE) {
		int stage = handles_stage(&reader->handles, RECORD_STAGE(record->tag));

		if (stage < 0)
			return stage;
		event->stage = stage;
	} else if (handles_close_stream(&reader->handles, record->stream)) {
		return -ENOMEM;
	}
	return handles_stream(&reader->handles, record->stream, event);
}

static bool is_gst_record(uint8_t kind)
{
	return kind >= GST_RECORD_CHUNK && kind <= GST_RECORD_PROBED;
}

static uint32_t reader_thread(const struct region_reader *reader, uint32_t thread)
{
	return thread % (1U << THREAD_BITS) + reader->thread_offset;
}

/* @latest keeps a thread's times from stepping back, so that the merge keeps their order. */
static __attribute__((flatten, noinline)) int record_read(struct region_reader *reader,
							  const struct record *shared, bool counter,
							  uint32_t thread, int64_t *latest,
							  const struct event_sink *sink)
{
	struct region_context *context = reader->context;
	struct event *event = &context->batch[context->batch_count];
	struct record record = *(const volatile struct record *)shared;
	int result = record_convert(reader, &record, counter, event);

	if (unlikely(result)) {
		context->invalid += result == -ECANCELED ? 0 : record_weight(record.tag);
		return result == -ENOMEM ? result : 0;
	}
	if (event->kind != EVENT_SPAN)
		*latest = event->time = MAX(event->time, *latest);
	event->thread = reader_thread(reader, thread);
	if (event->kind == FFMPEG_RAW_HEAD && event->time >= reader->last_ffmpeg.time)
		reader->last_ffmpeg = *event;
	return context_commit(context, sink);
}

/*
 * A fast path that gives the same events as record_read(), for as long as the records are
 * GStreamer's, or plain begins and ends of stages and streams that are known. It leaves the batch's
 * last place for record_read() to fill and flush.
 */
static __always_inline void cursor_read_usual(struct region_reader *reader,
					      struct chunk_cursor *cursor,
					      const volatile struct record *records, bool counter)
{
	struct region_context *context = reader->context;
	struct event *event = &context->batch[context->batch_count];
	size_t room = ARRAY_SIZE(context->batch) - 1 - context->batch_count;
	const volatile struct record *record = &records[cursor->read];
	const volatile struct record *end = record + MIN(cursor->available - cursor->read, room);
	const uint32_t thread = reader_thread(reader, cursor->thread);
	const bool wants_raw = !(context->space.unwanted & PHASE_EXECUTE);
	uint32_t handle = 0, packed = 0;
	int64_t latest = cursor->latest, time;

	for (; record < end; record++, event++) {
		uint32_t tag = record->tag, stream = record->stream;
		int stage = handles_known_stage(&reader->handles, RECORD_STAGE(tag));

		if (unlikely(!stamp_convert(context, record->time, counter, EVENT_BEGIN, &time)))
			break;
		if ((uint16_t)tag <= RECORD_END) {
			if (stream != handle || !packed)
				packed = handles_known_stream(&reader->handles, handle = stream);
			if (unlikely(stage < 0 || !packed))
				break;
			time += stamp_rank(tag & RECORD_END);
			event->arg = 0;
			event->stage = stage;
			handles_unpack(packed, event);
		} else if (is_gst_record(RECORD_KIND(tag)) && wants_raw) {
			event->arg = (uint32_t)record->arg;
			event->stage = RECORD_STAGE(tag);
			event->stream = stream;
			event->opening = 0;
		} else {
			break;
		}
		event->time = latest = MAX(latest, time);
		event->key = record->key;
		event->thread = thread;
		event->kind = RECORD_KIND(tag);
		event->flags = RECORD_FLAGS(tag);
	}
	context->batch_count = event - context->batch;
	cursor->read = record - records;
	cursor->latest = latest;
}

static __attribute__((flatten)) int cursor_read(struct region_reader *reader,
						struct chunk_cursor *cursor,
						const struct event_sink *sink)
{
	const struct record *records = region_chunk(reader->region, cursor->index)->records;
	const bool counter = reader->gate & GATE_COUNTER;
	int result = 0;

	while (!result && cursor->read < cursor->available) {
		if (counter)
			cursor_read_usual(reader, cursor, records, true);
		else
			cursor_read_usual(reader, cursor, records, false);
		if (cursor->read < cursor->available)
			result = record_read(reader, &records[cursor->read++], counter,
					     cursor->thread, &cursor->latest, sink);
	}
	return result;
}

/*
 * The time of the chunk's first unread record. Spans are skipped: the program supplies their times,
 * which say nothing of when they were written.
 */
static int64_t cursor_first_time(const struct region_reader *reader,
				 const struct chunk_cursor *cursor)
{
	const volatile struct record *records =
		region_chunk(reader->region, cursor->index)->records;
	int64_t time = 0;

	for (uint32_t i = cursor->read; i < cursor->available; i++)
		if (RECORD_KIND(records[i].tag) != RECORD_SPAN &&
		    stamp_convert(reader->context, records[i].time, reader->gate & GATE_COUNTER,
				  EVENT_BEGIN, &time))
			break;
	return time;
}

static bool cursor_continues(const struct pool *pool, const struct chunk_cursor *cursor)
{
	return cursor > pool->cursors && cursor[-1].thread == cursor->thread &&
	       cursor[-1].depth == cursor->depth;
}

/*
 * Set the time at which each chunk is due. One that is new in this pass is due no earlier than the
 * previous pass, whatever its timestamps say.
 */
void region_reader_date_cursors(struct region_reader *reader)
{
	const struct region_context *context = reader->context;
	struct pool *pool = &reader->pool;

	for (size_t i = 0; reader->state == REGION_RECORDING && i < pool->cursor_count; i++) {
		struct chunk_cursor *cursor = &pool->cursors[i];

		if (!cursor->due && cursor->read < cursor->available) {
			cursor->due = MIN(MAX(cursor_first_time(reader, cursor), context->previous),
					  context->now);
			pool->touched++;
		}
		if (cursor->due && cursor_continues(pool, cursor))
			cursor->due = MAX(cursor->due, cursor[-1].due);
	}
}

static bool cursor_must_wait(const struct region_context *context,
			     const struct chunk_cursor *cursor)
{
	return context->horizon && (cursor->due > context->horizon ||
				    (cursor->due == context->horizon && context->room <= 0));
}

static int chunks_drain(struct region_reader *reader, const struct event_sink *sink)
{
	struct pool *pool = &reader->pool;
	int result = 0;

	for (size_t i = 0; !result && i < pool->cursor_count; i++) {
		struct chunk_cursor *cursor = &pool->cursors[i];

		if (cursor_continues(pool, cursor))
			cursor->latest = MAX(cursor->latest, cursor[-1].latest);
		if (cursor_must_wait(reader->context, cursor)) {
			/*
			 * Do not treat the program as gone until all that it wrote has been read.
			 */
			reader->gone = false;
			continue;
		}
		if (reader->context->tell_of_thread && cursor->read < cursor->available)
			reader->context->tell_of_thread(reader->context->tell_context, reader->pid,
							reader_thread(reader, cursor->thread),
							cursor_first_time(reader, cursor));
		reader->context->room -= cursor->available - cursor->read;
		pool->touched += !!cursor->due;
		cursor->due = 0;
		result = cursor_read(reader, cursor, sink);
	}
	reader->returned = pool_return(pool);
	return result;
}

/*
 * Read the load-phase records that the region keeps, except those that also came through a chunk,
 * with their cycles.
 */
static int kept_drain(struct region_reader *reader, const struct event_sink *sink)
{
	uint32_t count = load_relaxed(&reader->region->kept_count);
	int result = 0;

	for (; !result && reader->kept_read < MIN(count, REGION_KEPT); reader->kept_read++) {
		const struct region_kept *kept = &reader->region->kept[reader->kept_read];
		int64_t latest = 0;

		if (!load_acquire(&kept->ready))
			break;
		if (load_relaxed(&kept->gate) != reader->gate)
			result = record_read(reader, &kept->record, false,
					     load_relaxed(&kept->thread), &latest, sink);
	}
	return result;
}

static int edges_drain(struct region_reader *reader)
{
	for (; reader->edges_read < REGION_EDGES; reader->edges_read++) {
		uint32_t edge = load_acquire(&reader->region->edges[reader->edges_read]);
		int from, to;

		if (!edge)
			break;
		from = handles_stage(&reader->handles, EDGE_FROM(edge));
		to = handles_stage(&reader->handles, EDGE_TO(edge));
		if (from == -ENOMEM || to == -ENOMEM ||
		    (from >= 0 && to >= 0 && from != to &&
		     names_edge(reader->context->space.names, from, to)))
			return -ENOMEM;
	}
	return 0;
}

static int losses_drain(struct region_reader *reader, const struct event_sink *sink)
{
	struct region_context *context = reader->context;
	int64_t since = __atomic_exchange_n(&reader->region->lost.since, 0, __ATOMIC_SEQ_CST);
	uint64_t count = __atomic_load_n(&reader->region->lost.count, __ATOMIC_SEQ_CST);
	uint64_t lost = count - reader->lost;
	int64_t now;

	if (!lost)
		return 0;
	now = clock_now();
	if (lost / MOST_LOST_PER_NS > (uint64_t)(now - context->previous))
		return reader_check_result(reader, -EBADMSG);
	reader->lost = count;
	if (since < context->previous || since > now)
		since = context->previous;
	return region_context_gap(context, sink, since, now, lost);
}

int region_reader_close_streams(struct region_reader *reader, const struct event_sink *sink)
{
	const struct table *tables[] = { &reader->handles.streams, &reader->handles.old_streams };
	struct region_context *context = reader->context;
	int result = 0;
	void *packed;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		table_for_each(tables[i], packed) {
			if (result)
				return result;
			context->batch[context->batch_count] = (struct event){ .kind = EVENT_CLOSE,
									       .time = context->now,
									       .stopped = true };
			handles_unpack((uintptr_t)packed, &context->batch[context->batch_count]);
			result = context_commit(context, sink);
		}
	return result;
}

int region_reader_drain(struct region_reader *reader, const struct event_sink *sink)
{
	struct region_context *context = reader->context;
	int result = 0;

	reader->returned = 0;
	handles_expire(&reader->handles);
	if (reader->state == REGION_RECORDING) {
		result = edges_drain(reader) ?: kept_drain(reader, sink);
		result = result ?: chunks_drain(reader, sink);
		result = result ?: losses_drain(reader, sink);
	}
	if (!result && reader->gone && reader->last_ffmpeg.kind) {
		context->batch[context->batch_count] =
			ffmpeg_exit_event(&reader->last_ffmpeg, context->now);
		result = context_commit(context, sink);
	}
	if (!result && reader->gone && reader->calls_runtimes) {
		context->batch[context->batch_count] =
			(struct event){ .time = context->now,
					.arg = (int64_t)((uint64_t)reader->number << 32),
					.kind = RUNTIME_RECORD_EXIT };
		result = context_commit(context, sink);
	}
	if (result || reader->state != REGION_BROKEN)
		return result;
	reader->state = REGION_SET_ASIDE;
	return region_context_gap(context, sink, context->previous, context->now, 0);
}
