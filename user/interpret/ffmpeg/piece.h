/* SPDX-License-Identifier: MIT */
/*
 * An FFmpeg record is too large for one event, so it travels as several raw events called pieces:
 * see uapi/ffmpeg_pieces.h. These functions let the recorder's sources build such events.
 */
#ifndef INTERPRET_FFMPEG_PIECE_H
#define INTERPRET_FFMPEG_PIECE_H

#include "model/event.h"
#include "uapi/ffmpeg_pieces.h"

static inline struct event ffmpeg_piece_event(uint8_t kind, uint32_t label,
					      struct ffmpeg_piece piece, int64_t time,
					      uint32_t thread)
{
	return (struct event){ .time = time,
			       .key = piece.key,
			       .arg = piece.arg,
			       .stage = (uint16_t)label,
			       .stream = piece.id,
			       .thread = thread,
			       .kind = kind,
			       .flags = label >> 16 };
}

static inline uint32_t ffmpeg_piece_label(const struct event *event)
{
	return (uint16_t)event->stage | (uint32_t)event->flags << 16;
}

/*
 * The event which says that a process was found at @time to have exited. @last is the latest head
 * that its hooks sent.
 */
static inline struct event ffmpeg_exit_event(const struct event *last, int64_t time)
{
	const struct ffmpeg_head head = { .function = FFMPEG_EXIT, .object = last->time };
	struct ffmpeg_piece piece;

	memcpy(&piece, &head, sizeof(piece));
	return ffmpeg_piece_event(FFMPEG_RAW_HEAD, ffmpeg_piece_label(last), piece,
				  time > last->time ? time : last->time, last->thread);
}

#endif
