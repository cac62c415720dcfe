// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/codec.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* x264 looks up to 250 frames ahead, and its threads hold more. */
#define MAX_HELD 512
/* A decoder holds one packet for each thread, and one for each frame of reordering. */
#define MAX_DECODING 64
#define MAX_OVERTAKEN (2 * EVENT_MAX_REORDERING)
/* Twice the packets that the ffmpeg command queues for a decoder. */
#define MAX_PASSED 16
/* If no read has been seen after this many inputs, the program has a demuxer of its own. */
#define MAX_PASSED_UNREAD 3

struct held {
	int64_t pts;
	struct stage_row *row;
	struct origin origin;
	unsigned int overtaken;
	uint8_t cause; /* the drop_cause to report if it never comes out */
	bool repeated;
	bool passed_over; /* a picture that is shown after it has come out */
};

static void codec_remove(struct codec *codec, size_t at)
{
	codec->offered &= at + 1 < codec->count;
	memmove(&codec->held[at], &codec->held[at + 1],
		(--codec->count - at) * sizeof(*codec->held));
}

static void codec_settle(struct codec *codec, size_t at, const struct call *call, uint8_t kind)
{
	const struct held *held = &codec->held[at];

	stage_row_mark(held->row, held->origin.frame, kind, call->end, call->thread);
	codec_remove(codec, at);
}

/*
 * The input will never come out. That is a drop only for video with a PTS: audio is regrouped, and
 * a packet without a PTS may be half a frame.
 */
static void codec_give_up(struct codec *codec, size_t at, const struct call *call)
{
	const struct held *held = &codec->held[at];
	bool dropped =
		codec->media == FFMPEG_VIDEO && held->pts != FFMPEG_NO_PTS && !codec->unmatched;

	codec->unmatched -= !!codec->unmatched;
	if (!dropped) {
		codec_settle(codec, at, call, EVENT_WITHDRAW);
		return;
	}
	stage_row_drop(held->row, held->origin.frame, held->cause, call);
	if (held->row->number == 1)
		stage_row_drop_overall(held->row, 1, held->cause, call->end);
	codec_remove(codec, at);
}

/*
 * Whether to ignore this input. When we attach to a running codec, its first inputs were made
 * before the recording began, so their stream is unknown. Its row starts with the first input whose
 * stream is known.
 */
static bool codec_ignores_input(struct codec *codec, const struct origin *from)
{
	if (from)
		return from->nameless;
	return !codec->saw_all &&
	       codec->passed++ < (codec->context->reads ? MAX_PASSED : MAX_PASSED_UNREAD);
}

/* A codec may be given one stream after another. */
static struct stage_row *codec_row(struct codec *codec, const struct call *call,
				   const struct origin *from)
{
	struct row_owner owner = { codec, call_decodes(call) ? JOB_DECODE : JOB_ENCODE, 0,
				   codec->kind, 0 };

	if (!codec->row || (from && from->frame.stream != codec->row->stream)) {
		codec->encodes = !call_decodes(call);
		codec->media = call->media;
		codec->row = stage_row_get(codec->context, owner, call, from) ?: codec->row;
	}
	return codec->row;
}

/* An encoder leaves pictures out only to keep to its bit rate. */
static enum drop_cause codec_likely_cause(const struct codec *codec, const struct call *call)
{
	if (codec->encodes || call->item.marks & FFMPEG_SKIPPING)
		return CAUSE_RATE;
	if (codec->in_step && !codec->has_key)
		return CAUSE_KEYFRAME;
	return call->item.marks & FFMPEG_CORRUPT ? CAUSE_DAMAGED : CAUSE_UNKNOWN;
}

/* An error may be that of an earlier packet, on another of the codec's threads. */
static void codec_note_result(struct codec *codec, const struct call *call)
{
	if (call->result >= 0 || call->result == FFMPEG_AGAIN || call->result == FFMPEG_END_OF_FILE)
		return;
	for (size_t at = 0; at < codec->count; at++)
		codec->held[at].cause = codec->held[at].cause ?: CAUSE_DAMAGED;
}

void codec_offer(struct codec *codec, const struct call *call, const struct origin *made_from)
{
	const struct origin *from = handoffs_find(&codec->context->handoffs, call);
	struct held held = { .pts = call->item.pts };

	codec->offered = false;
	if (!call->item.data || call->item.marks & FFMPEG_DISCARD)
		return;
	if (!codec->row && codec_ignores_input(codec, from)) {
		codec->saw_all = codec->in_step = false;
		return;
	}
	from = from && !from->nameless ? from : NULL;
	held.row = codec_row(codec, call, from);
	if (!held.row)
		return;
	if (from && from->frame.stream == held.row->stream) {
		held.origin = *from;
	} else {
		held.origin.frame = context_spare_frame(codec->context, held.row->stream);
		held.origin.frame.key =
			held.pts == FFMPEG_NO_PTS ? held.origin.frame.key : held.pts;
		held.origin.since = codec->encodes ? 0 : call->begin;
	}
	codec->has_key |= call->item.marks & FFMPEG_KEY;
	held.cause = codec_likely_cause(codec, call);

	if (codec->count == MAX_HELD)
		codec_give_up(codec, 0, call);
	if (!event_queue_check(codec->context->event_queue,
			       array_reserve(codec->held, codec->capacity, codec->count + 1)))
		return;
	/* A codec that holds pictures between calls may have threads, which only the hooks time. */
	if (codec->count && codec->media == FFMPEG_VIDEO && codec->context->domain == DOMAIN_BPF)
		event_queue_flag(codec->context->event_queue, held.row->stage, STAGE_HIDES_WORK);
	codec->held[codec->count++] = held;
	codec->offered = true;
	codec->in_step &= codec->count <= (codec->encodes ? MAX_HELD - 1 : MAX_DECODING);
	stage_row_mark(held.row, held.origin.frame, EVENT_BEGIN, call->begin, call->thread);
	if (!from && made_from && codec->encodes && codec->media == FFMPEG_VIDEO)
		stage_row_link(held.row, held.origin.frame, made_from, call);
}

static void codec_count_call(struct codec *codec, const struct call *call)
{
	codec->work += call->end - call->begin;
	codec->calls_time += call->end - call->begin;
}

/*
 * The codec's threads work while its caller does, so it is as busy as the busier of the two. What
 * the threads add is no time of the calling thread.
 */
void codec_note_threads(struct codec *codec, const struct call *call, int64_t time)
{
	int64_t under_way = call->end - call->begin;

	if (time < codec->threads_time || time > EVENT_TIME_LIMIT)
		return;
	if (codec->row && (codec->threads_time || codec->saw_all))
		stage_row_work(codec->row,
			       time - codec->threads_time - codec->calls_time - under_way,
			       &(struct call){ .end = call->end });
	codec->threads_time = time;
	codec->calls_time = -under_way;
}

void codec_send(struct codec *codec, const struct call *call)
{
	struct held *held = codec->offered ? &codec->held[codec->count - 1] : NULL;

	codec->offered = false;
	if (codec->row)
		codec_count_call(codec, call);
	codec_note_result(codec, call);
	if (!held)
		return;
	if (call->result == FFMPEG_AGAIN || call->result == FFMPEG_END_OF_FILE)
		codec_settle(codec, codec->count - 1, call, EVENT_WITHDRAW);
	else if (codec->encodes && codec->media == FFMPEG_VIDEO)
		held->repeated = encoder_input_take(&codec->input, held->row, call, codec->saw_all);
}

/*
 * The index of the input for an output with @pts, or @codec->count if there is none. Audio comes
 * out shifted by the codec's delay, so an earlier PTS matches too.
 */
static size_t codec_match(const struct codec *codec, int64_t pts)
{
	size_t before = codec->count;

	for (size_t at = 0; at < codec->count; at++) {
		if (codec->held[at].pts == pts)
			return at;
		if (codec->media == FFMPEG_AUDIO && codec->held[at].pts < pts)
			before = at;
	}
	return before;
}

/* The output of @call has overtaken the oldest @count inputs. */
static void codec_overtake(struct codec *codec, size_t count, const struct call *call)
{
	while (count--) {
		struct held *held = &codec->held[count];

		held->passed_over |= !codec->encodes && held->pts < call->item.pts;
		if (codec->media == FFMPEG_AUDIO || ++held->overtaken > MAX_OVERTAKEN)
			codec_give_up(codec, count, call);
	}
}

static void codec_pass_on(struct codec *codec, const struct stage_row *row, const struct call *call,
			  struct origin *origin)
{
	origin->stage = row->stage;
	origin->encoded = codec->encodes;
	origin->overall = codec->encodes && codec->media == FFMPEG_VIDEO && row->number == 1;
	context_hand_off(codec->context, call, *origin, NULL);
	/* A program with no output of FFmpeg's takes the packets itself. */
	if (origin->overall && !codec->context->writes)
		stage_row_end_overall(row, origin, call->end);
}

static void codec_output(struct codec *codec, const struct call *call, struct origin *origin)
{
	size_t at = codec_match(codec, call->item.pts);
	bool matched = at < codec->count;
	bool timed = matched && (call->item.pts != FFMPEG_NO_PTS || codec->in_step);
	struct held held = { .row = codec->row };

	if (matched)
		held = codec->held[at];
	else
		held.origin.frame = context_spare_frame(codec->context, codec->row->stream);
	stage_row_emit(held.row, held.origin.frame,
		       (struct event){ .time = call->end,
				       .work = codec->work,
				       .thread = call->thread,
				       .kind = EVENT_END,
				       .flags = (timed ? 0 : EVENT_UNTIMED) |
						(held.repeated ? EVENT_REPEATED : 0) });
	if (held.origin.before_target && !codec->encodes && codec->media == FFMPEG_VIDEO)
		stage_row_fact(held.row, FACT_SEEK_FRAME, codec->work, call);
	codec->work = 0;
	*origin = held.origin;
	origin->since = timed ? origin->since : 0;
	codec_pass_on(codec, held.row, call, origin);
	if (!matched) {
		codec->unmatched++;
		codec->matches = 0;
		return;
	}
	codec->unordered |= held.passed_over;
	codec_remove(codec, at);
	codec_overtake(codec, at, call);
	/*
	 * After this many matches, the unmatched outputs must have gone in before the recording
	 * began.
	 */
	if (++codec->matches > MAX_DECODING)
		codec->unmatched = 0;
}

bool codec_receive(struct codec *codec, const struct call *call, struct origin *origin)
{
	if (!codec->row && call->result >= 0)
		context_hand_off(codec->context, call, (struct origin){ .nameless = true }, NULL);
	/* An encoder also gives frames, if it is asked for the pictures that it reconstructs. */
	if (!codec->row || codec->encodes == call_decodes(call))
		return false;
	codec_count_call(codec, call);
	codec_note_result(codec, call);
	if (call->result >= 0)
		codec_output(codec, call, origin);
	while (call->result == FFMPEG_END_OF_FILE && codec->count)
		codec_give_up(codec, codec->count - 1, call);
	return call->result >= 0;
}

/*
 * Close every input with an event of @kind. But a decoder gives its pictures in display order, so
 * an input that a later picture has passed is known to be dropped.
 */
static void codec_empty(struct codec *codec, const struct call *call, uint8_t kind)
{
	while (codec->count) {
		if (codec->held[codec->count - 1].passed_over && !codec->unordered)
			codec_give_up(codec, codec->count - 1, call);
		else
			codec_settle(codec, codec->count - 1, call, kind);
	}
}

void codec_flush(struct codec *codec, const struct call *call)
{
	codec_empty(codec, call, EVENT_WITHDRAW);
	encoder_input_release(&codec->input);
	codec->unmatched = 0;
	codec->has_key = false;
	codec->in_step = true;
	codec->saw_all |= call->function == FFMPEG_OPEN_CODEC;
}

void codec_lose(struct codec *codec, const struct call *call)
{
	while (codec->count)
		codec_settle(codec, codec->count - 1, call, EVENT_ABANDON);
	encoder_input_release(&codec->input);
	codec->saw_all = codec->in_step = false;
	codec->work = codec->threads_time = 0;
}

void codec_release(struct codec *codec, const struct call *call)
{
	codec_empty(codec, call, EVENT_STOP);
	if (codec->row)
		encoder_input_finish(&codec->input, codec->row, call);
	encoder_input_release(&codec->input);
	stage_rows_close(codec->context, codec);
	free(codec->held);
}
