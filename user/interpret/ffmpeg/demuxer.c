// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/demuxer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/redact.h"

#define MAX_STREAMS 1024
#define MAX_KEPT 16384
/* Until libavformat knows a stream's first time stamp, it counts from just below INT64_MAX. */
#define PROVISIONAL_PTS (INT64_MAX - (1LL << 49))
/* libavformat takes a time base of more than this for the time between frames. */
#define SHORTEST_FRAME_TIME 0.001
#define PROBING_PERIOD (100 * NS_PER_MS)
/* A reader that spends this fraction of its time in reads is taken to have emptied its socket. */
#define EMPTIED 0.1
/* In seconds: more than reordering and jitter explain, and more than any gap between frames. */
#define SHORTEST_LAG 0.25
#define LONGEST_STEP 5.0

struct input_stream {
	struct stage_row *row;
	int64_t last_pts;
	int64_t described_at;
	uint16_t index;

	/*
	 * These measure the lag of a live input, in seconds. A skew is the clock's time minus a
	 * packet's timestamp.
	 */
	double last_stamp, least_skew;
	double checked_at, read_time;
};

struct kept_packet {
	int64_t time, pts;
	uint32_t size;
	uint16_t stream_index;
};

void demuxer_init(struct demuxer *demuxer, struct context *context, unsigned int number)
{
	*demuxer = (struct demuxer){ .context = context,
				     .number = number,
				     .opening = context->shared->openings++,
				     .target = NAN };
	context->member.inputs++;
}

static bool input_is_live(const struct ffmpeg_name *name)
{
	/* An SDP file only describes the session, whose packets come over the network. */
	if (!strcmp(name->kind, "sdp"))
		return true;
	/*
	 * An input that cannot seek is live, except lavfi and image2. They have no file to seek in,
	 * but give a packet whenever they are asked.
	 */
	return *name->kind && !name->seekable && strcmp(name->kind, "lavfi") != 0 &&
	       strcmp(name->kind, "image2") != 0;
}

void demuxer_name(struct demuxer *demuxer, const struct ffmpeg_name *name)
{
	snprintf(demuxer->kind, sizeof(demuxer->kind), "%s", name->kind);
	demuxer->live = input_is_live(name);
	demuxer->pipe = name->pipe;
	if (*name->kind && !demuxer->streams.count)
		demuxer->main_index = name->first_video;
	if (demuxer->url)
		return;
	pipeline_note_input(&demuxer->context->shared->pipelines, &demuxer->context->member, name);
	demuxer->url = strdup(*name->url ? name->url : "input");
	if (demuxer->url)
		redact_if_cut(demuxer->url, sizeof(name->url));
	else
		event_queue_check(demuxer->context->event_queue, -ENOMEM);
}

static uint32_t demuxer_stream_id(const struct demuxer *demuxer, uint16_t index)
{
	char source[FFMPEG_URL_SIZE + 8], redacted[NAMES_MAX_LENGTH + 1],
		name[NAMES_MAX_LENGTH + 1];
	const char *shown;

	snprintf(source, sizeof(source), "%s#%u", demuxer->url, index);
	shown = redact_name(redacted, source);
	names_fit(name, shown, strlen(shown));
	return event_queue_source_stream(demuxer->context->event_queue, name, demuxer->url);
}

static struct input_stream *demuxer_stream(struct demuxer *demuxer, uint16_t index,
					   const struct call *call)
{
	struct row_owner owner = { demuxer, JOB_READ, demuxer->number, demuxer->kind, 0 };
	struct input_stream *stream = table_get(&demuxer->streams, index);
	struct origin origin = { .stage = EVENT_QUEUE_NO_STAGE };
	struct stage_row *row;

	if (stream || !demuxer->url || demuxer->streams.count == MAX_STREAMS)
		return stream;
	origin.frame.stream = demuxer_stream_id(demuxer, index);
	row = stage_row_get(demuxer->context, owner, call, &origin);
	if (row)
		stream = event_queue_allocate(demuxer->context->event_queue, &demuxer->streams,
					      index, sizeof(*stream));
	if (stream)
		*stream = (struct input_stream){ .row = row,
						 .last_pts = FFMPEG_NO_PTS,
						 .index = index };
	return stream;
}

struct stage_row *demuxer_main_row(struct demuxer *demuxer, const struct call *call)
{
	const struct input_stream *stream = demuxer_stream(demuxer, demuxer->main_index, call);

	return stream ? stream->row : NULL;
}

static void demuxer_emit_fact(struct demuxer *demuxer, enum fact fact, int64_t value,
			      const struct call *call)
{
	const struct stage_row *row = demuxer_main_row(demuxer, call);

	if (row)
		stage_row_fact(row, fact, value, call);
}

void demuxer_keep(struct demuxer *demuxer, const struct call *probe, const struct call *call)
{
	const struct ffmpeg_item *packet = &call->item;
	struct kept_packet *kept = table_get(&demuxer->kept, packet->data);

	/*
	 * Only a live input's packets wait because of the probing. A file's could have been read
	 * later.
	 */
	if (!kept && demuxer->live && demuxer->kept.count < MAX_KEPT)
		kept = event_queue_allocate(demuxer->context->event_queue, &demuxer->kept,
					    packet->data, sizeof(*kept));
	if (kept)
		*kept = (struct kept_packet){ call->end, packet->pts, packet->size,
					      packet->stream_index };
	if (call->end - MAX(probe->begin, demuxer->probing_reported_at) >= PROBING_PERIOD) {
		demuxer->probing_reported_at = call->end;
		demuxer_emit_fact(demuxer, FACT_PROBING, call->end - probe->begin, call);
	}
}

/* In mHz. A format for raw pictures declares its rate as the time base. */
static int64_t declared_rate(const struct call *call)
{
	double rate = rational_value(call->item.frame_rate);
	double tick = rational_value(call->item.time_base);

	if (!rate && tick > SHORTEST_FRAME_TIME)
		rate = 1 / tick;
	return call->media == FFMPEG_VIDEO ? llround(rate * 1000) : 0;
}

/*
 * When the packet entered the stage. The time in which a live input waits for a packet is not that
 * packet's, since it does not exist yet.
 */
static int64_t demuxer_arrival(struct demuxer *demuxer, const struct call *call)
{
	const struct ffmpeg_item *packet = &call->item;
	const struct kept_packet *kept = table_get(&demuxer->kept, packet->data);

	if (kept && kept->size == packet->size && kept->stream_index == packet->stream_index &&
	    (kept->pts == packet->pts || kept->pts == FFMPEG_NO_PTS || kept->pts > PROVISIONAL_PTS))
		return kept->time;
	/* With "-fflags nobuffer", probing has thrown away what it read. */
	demuxer->saw_all &= demuxer->has_read || !demuxer->kept.count;
	/*
	 * Buffered packets come out first, so any that are left are stale, and their addresses may
	 * be reused.
	 */
	table_free_all(&demuxer->kept);
	return demuxer->live ? call->end : call->begin;
}

void demuxer_receive_rtp(struct demuxer *demuxer, const struct call *call)
{
	struct transit_packet packet = { .tail = call->tail,
					 .token = (int64_t)call->object,
					 .time = call->end };

	event_queue_check(demuxer->context->event_queue, transit_add(&demuxer->rtp, packet));
}

/* The record of how the packet of @call was sent, through a pipe or as RTP; or NULL. */
static const struct transit_packet *demuxer_find_sent(struct demuxer *demuxer,
						      const struct call *call)
{
	struct transit *transit = &demuxer->rtp;

	if (call->media != FFMPEG_VIDEO)
		return NULL;
	if (demuxer->pipe)
		transit = transit_of_pipe(&demuxer->context->shared->pipes, demuxer->pipe,
					  call->item.stream_index);
	return transit ? transit_take(transit, call->tail, demuxer->pipe && demuxer->saw_all) :
			 NULL;
}

/*
 * Report FACT_BEHIND for a live input that is read too slowly. We cannot see the packets that wait
 * in the socket. But if the reader never has to wait, it is behind the sender by as much as the
 * clock has gained on the timestamps since the socket was last empty.
 */
static void stream_check_lag(struct input_stream *stream, const struct call *call, int64_t arrival,
			     int64_t work)
{
	double stamp = (double)call->item.pts * rational_value(call->item.time_base);
	double now = (double)call->end / NS_PER_S, lag;

	if (!stream->checked_at || fabs(stamp - stream->last_stamp) > LONGEST_STEP) {
		stream->least_skew = INFINITY;
		stream->checked_at = now;
		stream->read_time = 0;
	}
	stream->last_stamp = stamp;
	stream->least_skew = MIN(stream->least_skew, (double)arrival / NS_PER_S - stamp);
	stream->read_time += (double)work / NS_PER_S;
	if (now - stream->checked_at < SHORTEST_LAG)
		return;
	lag = now - stamp - stream->least_skew;
	if (stream->read_time >= EMPTIED * (now - stream->checked_at))
		stream->least_skew = now - stamp;
	else if (lag >= SHORTEST_LAG && lag < (double)EVENT_TIME_LIMIT / NS_PER_S)
		stage_row_fact(stream->row, FACT_BEHIND, llround(lag * NS_PER_S), call);
	stream->checked_at = now;
	stream->read_time = 0;
}

static void demuxer_take_packet(struct demuxer *demuxer, const struct call *call, int64_t arrival)
{
	struct input_stream *stream = demuxer_stream(demuxer, call->item.stream_index, call);
	const struct transit_packet *sent = demuxer_find_sent(demuxer, call);
	struct origin origin = { .since = sent && !demuxer->pipe ? MIN(sent->time, arrival) :
								   arrival };
	int64_t pts = call->item.pts;

	if (!stream && demuxer->streams.count == MAX_STREAMS)
		context_lose(demuxer->context, call);
	if (!stream)
		return;
	origin.stage = stream->row->stage;
	origin.frame = (struct frame_identity){ pts, stream->row->stream, demuxer->opening };
	if (pts == FFMPEG_NO_PTS || pts == stream->last_pts)
		origin.frame.key = demuxer->context->spare_key++;
	else
		origin.before_target = ((double)pts + 0.5) * rational_value(call->item.time_base) <
				       demuxer->target;
	stream->last_pts = pts;
	stream->row->use->opening = demuxer->opening;
	if (call->media == FFMPEG_VIDEO)
		demuxer->main_index = call->item.stream_index;

	if (!stream->described_at || call->end - stream->described_at >= NS_PER_S) {
		stream->described_at = call->end;
		stage_row_fact(stream->row, demuxer->live ? FACT_LIVE : FACT_NOT_LIVE,
			       declared_rate(call), call);
	}
	/* A pipe's lag is not checked, since its writer may be reading a file. */
	if (demuxer->live && !demuxer->pipe && call->media == FFMPEG_VIDEO && pts != FFMPEG_NO_PTS)
		stream_check_lag(stream, call, arrival, demuxer->work);
	stage_row_mark(stream->row, origin.frame, EVENT_BEGIN, origin.since, call->thread);
	if (sent && demuxer->pipe)
		stage_row_link(stream->row, origin.frame,
			       &(struct origin){ .frame = sent->frame, .stage = sent->stage },
			       call);
	else if (sent)
		stage_row_link_rtp(stream->row, origin.frame, sent->token, call);
	stage_row_emit(stream->row, origin.frame,
		       (struct event){ .time = call->end,
				       .work = demuxer->work,
				       .thread = call->thread,
				       .kind = EVENT_END });
	demuxer->work = 0;
	demuxer->context->reads = true;
	context_hand_off(demuxer->context, call, origin, NULL);
}

/*
 * After a seek the same timestamps may come again, so start a new opening to keep the frames apart.
 */
static void demuxer_seek(struct demuxer *demuxer, const struct call *call)
{
	const struct ffmpeg_item *target = &call->item;

	table_free_all(&demuxer->kept);
	demuxer_emit_fact(demuxer, FACT_SEEK, 0, call);
	demuxer->opening = demuxer->context->shared->openings++;
	demuxer->target = target->pts == FFMPEG_NO_PTS ?
				  NAN :
				  (double)target->pts * rational_value(target->time_base);
}

void demuxer_return(struct demuxer *demuxer, const struct call *call)
{
	const struct input_stream *stream;
	int64_t arrival;

	if (call->function == FFMPEG_PROBE && demuxer->probing_reported_at > call->begin)
		demuxer_emit_fact(demuxer, FACT_PROBING, call->end - call->begin, call);
	if (call->function == FFMPEG_READ && call->result == FFMPEG_END_OF_FILE && !demuxer->ended)
		table_for_each(&demuxer->streams, stream)
			stage_row_fact(stream->row, FACT_END_OF_STREAM, 0, call);
	demuxer->ended = call->result == FFMPEG_END_OF_FILE;
	/* Opening and probing happen once, and say nothing of the rate that it can keep up. */
	if (call->function == FFMPEG_READ || call->function == FFMPEG_SEEK)
		demuxer->work += call->end - call->begin;
	if (call->result < 0)
		return;
	if (call->function == FFMPEG_SEEK)
		demuxer_seek(demuxer, call);
	if (call->function != FFMPEG_READ)
		return;
	arrival = demuxer_arrival(demuxer, call);
	demuxer->has_read = true;
	if (call->media != FFMPEG_OTHER_MEDIA)
		demuxer_take_packet(demuxer, call, arrival);
}

void demuxer_release(struct demuxer *demuxer)
{
	const struct input_stream *stream;

	table_for_each(&demuxer->streams, stream)
		transit_close_pipe(&demuxer->context->shared->pipes, demuxer->pipe, stream->index);
	transit_release(&demuxer->rtp);
	stage_rows_close(demuxer->context, demuxer);
	table_free_all(&demuxer->streams);
	table_free_all(&demuxer->kept);
	free(demuxer->url);
	demuxer->context->member.inputs--;
}
