// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/codec.h"

#include <errno.h>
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
/* A program that shows no read by then has a demuxer of its own. */
#define MAX_PASSED_UNREAD 3

struct held {
	int64_t pts;
	struct station *station;
	struct origin origin;
	unsigned int overtaken;
};

static bool is_decoding(const struct ffmpeg_call *call)
{
	return call->function == FFMPEG_SEND_PACKET || call->function == FFMPEG_RECEIVE_FRAME;
}

static void codec_remove(struct codec *codec, size_t at)
{
	memmove(&codec->held[at], &codec->held[at + 1],
		(--codec->count - at) * sizeof(*codec->held));
}

static void codec_settle(struct codec *codec, const struct lineage *lineage, size_t at,
			 const struct ffmpeg_call *call, uint8_t kind)
{
	station_emit(codec->held[at].station, lineage,
		     (struct event){ .time = call->end,
				     .key = codec->held[at].origin.key,
				     .thread = call->thread,
				     .kind = kind });
	codec_remove(codec, at);
}

/* It will never come out. Audio is cut up anew, and a packet without a PTS may be half a frame. */
static void codec_give_up(struct codec *codec, const struct lineage *lineage, size_t at,
			  const struct ffmpeg_call *call)
{
	bool dropped = call->media == FFMPEG_VIDEO && codec->held[at].pts != FFMPEG_NO_PTS &&
		       !codec->strays;

	codec->strays -= !!codec->strays;
	codec->held[at].station->drops += dropped;
	codec_settle(codec, lineage, at, call, dropped ? EVENT_DROP : EVENT_WITHDRAW);
}

static void codec_note_call(struct codec *codec, const struct lineage *lineage,
			    const struct ffmpeg_call *call)
{
	if (codec->lost != call->lost) {
		while (codec->count)
			codec_settle(codec, lineage, codec->count - 1, call, EVENT_ABANDON);
		codec->lost = call->lost;
		codec->supply.count = 0;
		codec->in_step = false;
		codec->work = 0;
	}
	codec->work += call->end - call->begin;
}

/*
 * The first inputs of a running codec were made before the probes went in, so their stream is
 * unknown. Its stage starts with the first that has a name.
 */
static bool codec_waits(struct codec *codec, const struct lineage *lineage,
			const struct ffmpeg_call *call, const struct origin *from)
{
	if (from)
		return from->nameless;
	return !codec->in_step &&
	       codec->passed++ < (lineage->reads ? MAX_PASSED : MAX_PASSED_UNREAD);
}

/* A decoder keeps its stream, but a graph may give an encoder one stream after another. */
static struct station *codec_station(struct codec *codec, struct lineage *lineage,
				     const struct ffmpeg_call *call, const struct origin *from)
{
	codec->encodes = !is_decoding(call);
	if (!codec->station ||
	    (codec->encodes && from && !from->nameless && from->stream != codec->station->stream))
		codec->station = station_get(lineage, codec, codec->encodes ? "encode" : "decode",
					     call->media, from);
	return codec->station;
}

/* Gives whether the frame has one: it is a decoded picture, at its stream's first encoder. */
static bool overall_find(struct station *overall, const struct station *station,
			 const struct lineage *lineage, const struct origin *origin, uint8_t media)
{
	if (!origin->since || media != FFMPEG_VIDEO || station->number != 1)
		return false;
	*overall = *station;
	overall->stage =
		outlet_stage(lineage->shared->outlet, "ffmpeg", NULL, NAMES_OVERALL_PROCESS, 0);
	return true;
}

static void codec_count_missing(struct codec *codec, struct lineage *lineage,
				const struct held *held, const struct ffmpeg_call *call)
{
	struct shortfall missing = supply_take(&codec->supply, lineage, call);
	struct station overall;

	station_drop(held->station, lineage, missing.skipped, call);
	if (missing.total &&
	    overall_find(&overall, held->station, lineage, &held->origin, call->media))
		station_drop(&overall, lineage, missing.total, call);
}

void codec_send(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call)
{
	const struct origin *from = lineage_find(lineage, call);
	struct held held = { .pts = call->pts, .origin = { .key = call->pts } };

	codec_note_call(codec, lineage, call);
	/* Any other error may be that of an earlier packet, on another of the codec's threads. */
	if (!call->data || call->discard || call->result == FFMPEG_AGAIN ||
	    call->result == FFMPEG_END_OF_FILE)
		return;
	if (!codec->station && codec_waits(codec, lineage, call, from)) {
		codec->in_step = false;
		codec->work = 0;
		return;
	}
	held.station = codec_station(codec, lineage, call, from);
	if (!held.station)
		return;
	if (is_decoding(call))
		held.origin.since = call->begin;
	else if (from && !from->nameless)
		held.origin = *from;
	if (held.origin.key == FFMPEG_NO_PTS)
		held.origin.key = lineage->spare_key++;
	if (codec->encodes && call->media == FFMPEG_VIDEO)
		codec_count_missing(codec, lineage, &held, call);

	if (codec->count == MAX_HELD)
		codec_give_up(codec, lineage, 0, call);
	if (array_reserve(codec->held, codec->capacity, codec->count + 1)) {
		lineage->shared->outlet->error = -ENOMEM;
		return;
	}
	codec->held[codec->count++] = held;
	codec->in_step &= codec->count <= (is_decoding(call) ? MAX_DECODING : MAX_HELD - 1);
	station_emit(held.station, lineage,
		     (struct event){ .time = call->begin,
				     .key = held.origin.key,
				     .thread = call->thread,
				     .kind = EVENT_BEGIN });
}

/* Gives the count if there is none. Audio comes out shifted by the codec's delay. */
static size_t codec_match(const struct codec *codec, const struct ffmpeg_call *call)
{
	size_t before = codec->count;

	for (size_t at = 0; at < codec->count; at++) {
		if (codec->held[at].pts == call->pts)
			return at;
		if (call->media == FFMPEG_AUDIO && codec->held[at].pts < call->pts)
			before = at;
	}
	return before;
}

static void codec_overtake(struct codec *codec, const struct lineage *lineage, size_t count,
			   const struct ffmpeg_call *call)
{
	while (count--)
		if (call->media == FFMPEG_AUDIO || ++codec->held[count].overtaken > MAX_OVERTAKEN)
			codec_give_up(codec, lineage, count, call);
}

static void station_pass_on(const struct station *station, struct lineage *lineage,
			    const struct ffmpeg_call *call, struct origin origin)
{
	struct station overall;

	origin.stream = station->stream;
	origin.stage = station->stage;
	if (is_decoding(call)) {
		origin.drops = station->drops;
		lineage_add(lineage, call, origin);
	} else if (overall_find(&overall, station, lineage, &origin, call->media)) {
		station_emit(&overall, lineage,
			     (struct event){ .time = call->end,
					     .key = origin.key,
					     .length = call->end - origin.since,
					     .kind = EVENT_SPAN });
	}
}

static void codec_output(struct codec *codec, struct lineage *lineage,
			 const struct ffmpeg_call *call)
{
	size_t at = codec_match(codec, call);
	bool matched = at < codec->count;
	const struct station *station = matched ? codec->held[at].station : codec->station;
	bool timed = matched && (call->pts != FFMPEG_NO_PTS || codec->in_step);
	struct origin origin =
		matched ? codec->held[at].origin : (struct origin){ .key = lineage->spare_key++ };

	station_emit(station, lineage,
		     (struct event){ .time = call->end,
				     .key = origin.key,
				     .work = codec->work,
				     .thread = call->thread,
				     .kind = EVENT_END,
				     .flags = timed ? 0 : EVENT_UNTIMED });
	codec->work = 0;
	origin.since = timed ? origin.since : 0;
	station_pass_on(station, lineage, call, origin);
	if (!matched) {
		codec->strays++;
		codec->matches = 0;
		return;
	}
	codec_remove(codec, at);
	codec_overtake(codec, lineage, at, call);
	/* Those strays went in before the probes did. */
	if (++codec->matches > MAX_DECODING)
		codec->strays = 0;
}

void codec_receive(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call)
{
	codec_note_call(codec, lineage, call);
	if (!codec->station && call->result >= 0 && is_decoding(call))
		lineage_add(lineage, call, (struct origin){ .nameless = true });
	/* An encoder also gives frames, if it is asked for the pictures that it reconstructs. */
	if (!codec->station || codec->encodes == is_decoding(call))
		return;
	if (call->result >= 0)
		codec_output(codec, lineage, call);
	while (call->result == FFMPEG_END_OF_FILE && codec->count)
		codec_give_up(codec, lineage, codec->count - 1, call);
}

void codec_flush(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call)
{
	codec_note_call(codec, lineage, call);
	while (codec->count)
		codec_settle(codec, lineage, codec->count - 1, call, EVENT_WITHDRAW);
	codec->strays = 0;
	codec->supply.count = 0;
	codec->in_step = true;
}

void codec_free(struct codec *codec, struct lineage *lineage)
{
	if (!codec)
		return;
	stations_close(lineage, codec);
	free(codec->held);
	free(codec);
}
