// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/muxer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "interpret/ffmpeg/transit.h"

#define MAX_STREAMS 256
/* The most packets that are held for one stream: nine minutes at 30 fps. */
#define MAX_HELD 16384
/* Twice the packets that the ffmpeg command queues for an output. */
#define MAX_PASSED 16

struct output_packet {
	struct stage_row *row; /* NULL if it is not reported, and only holds a place in the queue */
	struct origin origin;
	uint64_t order; /* its turn in leaving the queue, among the packets of all streams */
	uint32_t tail;
	bool is_video, is_key;
	bool is_sent; /* it has been sent as RTP */
	bool timed;
};

struct output_stream {
	struct stage_row *row; /* that of its latest packet */
	struct output_packet *held; /* oldest first, from @first to @count */
	size_t first, count, capacity;
	size_t queued; /* how many of the newest held packets are in the interleaving queue */
	uint32_t written; /* FFmpeg's own count of the packets that it has written */
	bool has_written;
	bool flows; /* @written has been seen to go up */
	bool in_step; /* the queue has no packet of it that we did not see go in */
	unsigned int passed; /* packets that were ignored before it had a row */
};

/* From libavformat's sources: the muxers whose readers get nothing until a segment is complete. */
static const struct {
	const char *kind;
	enum segmenting segmenting;
} segmenters[] = {
	{ "hls", SEGMENTS_AT_OPEN },
	{ "segment", SEGMENTS_AT_OPEN },
	{ "stream_segment,ssegment", SEGMENTS_AT_OPEN },
	{ "dash", SEGMENTS_AT_KEY },
	{ "hds", SEGMENTS_AT_KEY },
	{ "smoothstreaming", SEGMENTS_AT_KEY },
};

void muxer_name(struct muxer *muxer, const struct ffmpeg_name *name)
{
	bool is_file = !strstr(name->url, "://") || !strncmp(name->url, "file:", strlen("file:"));

	snprintf(muxer->kind, sizeof(muxer->kind), "%s", name->kind);
	muxer->pipe = name->pipe;
	if (name->pipe)
		pipeline_note_output(&muxer->context->shared->pipelines, &muxer->context->member,
				     name->pipe);
	for (size_t i = 0; i < ARRAY_SIZE(segmenters); i++)
		if (!strcmp(name->kind, segmenters[i].kind))
			muxer->segmenting = is_file ? segmenters[i].segmenting : SEGMENTS_UNSEEN;
}

#define for_each_stream(muxer, stream) \
	for (size_t at_ = 0;           \
	     at_ < (muxer)->stream_capacity && ((stream) = &(muxer)->streams[at_]); at_++)

static size_t stream_held(const struct output_stream *stream)
{
	return stream->count - stream->first;
}

static struct output_packet stream_pop(struct output_stream *stream)
{
	struct output_packet packet = stream->held[stream->first++];

	stream->queued = MIN(stream->queued, stream_held(stream));
	if (stream->first >= stream_held(stream)) {
		memmove(stream->held, stream->held + stream->first,
			stream_held(stream) * sizeof(*stream->held));
		stream->count -= stream->first;
		stream->first = 0;
	}
	return packet;
}

static void stream_settle(struct output_stream *stream, uint8_t kind, const struct call *call)
{
	struct output_packet packet = stream_pop(stream);

	if (packet.row)
		stage_row_mark(packet.row, packet.origin.frame, kind, call->end, call->thread);
}

/*
 * Whether the packet ends its stream's OVERALL stage. That is measured along one path only: through
 * the stream's first encoder, or through a stream copy if nothing decodes it, and on to the first
 * muxer that takes it.
 */
static bool packet_is_overall(const struct output_packet *packet)
{
	struct stream_use *use = packet->row->use;

	if (!packet->is_video ||
	    (packet->origin.encoded ? !packet->origin.overall : use->rows[JOB_DECODE]))
		return false;
	/* A copy may have come through before the decoder had its first packet. */
	if (!use->overall_writer || (packet->origin.encoded && !use->overall_is_encoded)) {
		use->overall_writer = packet->row;
		use->overall_is_encoded = packet->origin.encoded;
	}
	return use->overall_writer == packet->row;
}

static void muxer_complete(struct muxer *muxer, struct output_stream *stream,
			   const struct call *call)
{
	struct output_packet packet = stream_pop(stream);
	bool timed = packet.timed && muxer->segmenting != SEGMENTS_UNSEEN;

	if (!packet.row)
		return;
	stage_row_emit(packet.row, packet.origin.frame,
		       (struct event){ .time = call->end,
				       .work = muxer->work,
				       .thread = call->thread,
				       .kind = EVENT_END,
				       .flags = timed ? 0 : EVENT_UNTIMED });
	muxer->work = 0;
	packet.origin.since = timed ? packet.origin.since : 0;
	if (packet_is_overall(&packet))
		stage_row_end_overall(packet.row, &packet.origin, call->end);
}

/* The packets that left the queue before @order have been written. */
static void muxer_publish(struct muxer *muxer, uint64_t order, const struct call *call)
{
	struct output_stream *stream;
	bool segments = muxer->segmenting != SEGMENTS_NONE && muxer->segmenting != SEGMENTS_UNSEEN;

	for_each_stream(muxer, stream) {
		size_t before = stream_held(stream);

		while (stream_held(stream) > stream->queued &&
		       stream->held[stream->first].order < order)
			muxer_complete(muxer, stream, call);
		if (segments && stream->row && stream_held(stream) < before)
			stage_row_fact(stream->row, FACT_SEGMENT, 0, call);
	}
}

static void muxer_dequeue(struct muxer *muxer, struct output_stream *stream, size_t count)
{
	for (; count && stream->queued; count--)
		stream->held[stream->count - stream->queued--].order = ++muxer->packets;
}

static struct stage_row *muxer_row(struct muxer *muxer, struct output_stream *stream,
				   const struct call *call, const struct origin *from)
{
	struct row_owner owner = { muxer, JOB_WRITE, muxer->number, muxer->kind,
				   call->item.stream_index };

	if (from && !from->nameless) {
		if (!stream->row || stream->row->stream != from->frame.stream)
			stream->row = stage_row_get(muxer->context, owner, call, from);
	} else if (!stream->row && !from && (muxer->saw_all || stream->passed++ >= MAX_PASSED)) {
		stream->row = stage_row_get(muxer->context, owner, call, NULL);
	}
	return stream->row;
}

static struct output_stream *muxer_stream(struct muxer *muxer, size_t index)
{
	struct event_queue *event_queue = muxer->context->event_queue;

	if (index >= MAX_STREAMS ||
	    !event_queue_check(event_queue,
			       array_reserve(muxer->streams, muxer->stream_capacity, index + 1)))
		return NULL;
	return &muxer->streams[index];
}

/* This is done at the call's entry, since the reader may get the packet before the call returns. */
static void muxer_send_to_pipe(struct muxer *muxer, const struct output_packet *packet,
			       const struct call *call)
{
	struct context *context = muxer->context;
	struct transit *transit =
		transit_of_pipe(&context->shared->pipes, muxer->pipe, call->item.stream_index);
	struct transit_packet sent = { .tail = packet->tail,
				       .stage = packet->row->stage,
				       .frame = packet->origin.frame };

	if (event_queue_check(context->event_queue, transit ? transit_add(transit, sent) : -ENOMEM))
		transit->has_missed |= !muxer->saw_all;
}

/* The packet that is being sent may have waited in the queue, and need not be this call's. */
void muxer_send_rtp(struct muxer *muxer, const struct call *call)
{
	struct output_stream *stream;

	for_each_stream(muxer, stream)
		for (size_t i = stream->count - stream->queued; i < stream->count; i++) {
			struct output_packet *packet = &stream->held[i];

			if (!packet->row || !packet->is_video || packet->is_sent ||
			    packet->tail != call->tail)
				continue;
			packet->is_sent = true;
			stage_row_link_rtp(packet->row, packet->origin.frame, (int64_t)call->object,
					   call);
			return;
		}
}

void muxer_enter(struct muxer *muxer, const struct call *call)
{
	const struct origin *from = handoffs_find(&muxer->context->handoffs, call);
	struct output_packet packet = { .is_video = call->media == FFMPEG_VIDEO,
					.is_key = call->item.marks & FFMPEG_KEY,
					.tail = call->tail,
					.timed = true };
	struct output_stream *stream;

	muxer->current = NULL;
	muxer->counted = muxer->opened_file = false;
	muxer->packets_at_entry = muxer->packets;
	if (!call->item.data || call->media == FFMPEG_OTHER_MEDIA)
		return;
	stream = muxer_stream(muxer, call->item.stream_index);
	if (!stream) {
		context_lose(muxer->context, call);
		return;
	}
	if (stream_held(stream) == MAX_HELD)
		stream_settle(stream, EVENT_ABANDON, call);
	if (!event_queue_check(muxer->context->event_queue,
			       array_reserve(stream->held, stream->capacity, stream->count + 1)))
		return;
	packet.row = muxer_row(muxer, stream, call, from);
	if (packet.row) {
		if (from && !from->nameless)
			packet.origin = *from;
		else
			packet.origin.frame =
				context_spare_frame(muxer->context, packet.row->stream);
		stage_row_mark(packet.row, packet.origin.frame, EVENT_BEGIN, call->begin,
			       call->thread);
		muxer->row = packet.row;
		if (muxer->pipe && packet.is_video)
			muxer_send_to_pipe(muxer, &packet, call);
	}
	stream->held[stream->count++] = packet;
	stream->queued++;
	muxer->current = stream;
}

/*
 * Whether the packet of the current call is the only one of its stream in the interleaving queue.
 * We need this after attaching to a running muxer, whose queue may hold packets that we never saw.
 *
 * The queue releases packets while every stream has one in it, or when a stream has been silent for
 * long. So the packet was the only one if it released packets of another stream, or of its own
 * stream while no stream is silent.
 */
static bool muxer_find_step(struct muxer *muxer, const uint32_t *counts, size_t count)
{
	bool freed_own = false, freed_others = false, all_flow = count <= muxer->stream_capacity;

	for (size_t i = 0; i < count && i < muxer->stream_capacity; i++) {
		struct output_stream *stream = &muxer->streams[i];
		bool freed = stream->has_written && stream->written != counts[i];

		*(stream == muxer->current ? &freed_own : &freed_others) |= freed;
		stream->flows |= freed;
		all_flow &= stream->flows;
	}
	return freed_others || (freed_own && all_flow);
}

void muxer_count(struct muxer *muxer, const struct ffmpeg_written *written)
{
	size_t count = MIN((uint32_t)written->head.result, FFMPEG_MAX_COUNTED);
	struct output_stream *current = muxer->current;
	bool in_step = muxer->saw_all || muxer_find_step(muxer, written->counts, count);

	if (current && !muxer->saw_all && !current->in_step) {
		current->in_step = current->held[current->count - 1].timed = in_step;
		if (in_step)
			muxer_dequeue(muxer, current, current->queued - 1);
	}
	for (size_t i = 0; i < muxer->stream_capacity; i++) {
		struct output_stream *stream = &muxer->streams[i];

		if (i >= count) {
			if (current && stream == current)
				stream->held[stream->count - 1].timed = false;
			muxer_dequeue(muxer, stream, SIZE_MAX);
			continue;
		}
		if (muxer->saw_all || stream->has_written)
			muxer_dequeue(muxer, stream, written->counts[i] - stream->written);
		stream->written = written->counts[i];
		stream->has_written = true;
	}
	muxer->counted = true;
}

/*
 * The order of the packet that starts the next segment, of those that left the queue after @from.
 */
static uint64_t muxer_segment_start(const struct muxer *muxer, uint64_t from)
{
	struct output_stream *stream;

	for_each_stream(muxer, stream)
		for (size_t i = stream->first; i < stream->count - stream->queued; i++)
			if (stream->held[i].is_video && stream->held[i].is_key &&
			    stream->held[i].order > from)
				return stream->held[i].order;
	for_each_stream(muxer, stream)
		if (muxer->segmenting == SEGMENTS_AT_KEY && stream_held(stream) &&
		    stream->held[stream->first].is_video)
			return 0;
	return from + 1;
}

static void muxer_refuse(struct muxer *muxer, struct output_stream *stream, const struct call *call)
{
	struct output_packet packet = stream->held[--stream->count];

	stream->queued -= !!stream->queued;
	if (!packet.row)
		return;
	if (call->result == FFMPEG_AGAIN) {
		stage_row_mark(packet.row, packet.origin.frame, EVENT_WITHDRAW, call->end,
			       call->thread);
		return;
	}
	stage_row_drop(packet.row, packet.origin.frame, CAUSE_UNKNOWN, call);
	if (packet_is_overall(&packet))
		stage_row_drop_overall(packet.row, 1, CAUSE_UNKNOWN, call->end);
}

void muxer_return(struct muxer *muxer, const struct call *call)
{
	struct output_stream *stream;
	bool ends = call->function == FFMPEG_WRITE_TRAILER;

	if (call->function == FFMPEG_WRITE_HEADER)
		return;
	/*
	 * Writing the trailer may rewrite the whole file. That says nothing about the rate that the
	 * muxer can keep up, so it is not counted as work.
	 */
	muxer->work += ends ? 0 : call->end - call->begin;
	if (call->result < 0 && muxer->current)
		muxer_refuse(muxer, muxer->current, call);
	if (ends && call->result < 0)
		return;
	for_each_stream(muxer, stream)
		if (ends || (!muxer->counted && stream == muxer->current))
			muxer_dequeue(muxer, stream, SIZE_MAX);

	if (ends || muxer->segmenting == SEGMENTS_NONE || muxer->segmenting == SEGMENTS_UNSEEN)
		muxer_publish(muxer, UINT64_MAX, call);
	else if (muxer->opened_file)
		muxer_publish(muxer, muxer_segment_start(muxer, muxer->packets_at_entry), call);
	if (muxer->row) {
		stage_row_work(muxer->row, muxer->work, call);
		muxer->work = 0;
	}
	muxer->current = NULL;
}

struct stage_row *muxer_main_row(struct muxer *muxer, const struct call *call)
{
	struct row_owner owner = { muxer, JOB_WRITE, muxer->number, muxer->kind, 0 };

	/* Nothing tells yet which streams it will be given. */
	if (!muxer->row && call->function == FFMPEG_WRITE_HEADER)
		return stage_row_get(muxer->context, owner, call, NULL);
	return muxer->row;
}

static void muxer_settle(struct muxer *muxer, uint8_t kind, const struct call *call)
{
	struct output_stream *stream;

	for_each_stream(muxer, stream) {
		while (stream_held(stream))
			stream_settle(stream, kind, call);
		stream->in_step = stream->has_written = stream->flows = false;
	}
	muxer->current = NULL;
}

void muxer_lose(struct muxer *muxer, const struct call *call)
{
	muxer_settle(muxer, EVENT_ABANDON, call);
	muxer->saw_all = false;
}

void muxer_release(struct muxer *muxer, const struct call *call)
{
	struct output_stream *stream;

	muxer_settle(muxer, EVENT_STOP, call);
	for_each_stream(muxer, stream)
		free(stream->held);
	stage_rows_close(muxer->context, muxer);
	free(muxer->streams);
}
