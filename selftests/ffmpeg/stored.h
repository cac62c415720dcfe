/* SPDX-License-Identifier: MIT */
/* How the raw events of a real run of FFmpeg are stored, and how they are played back. */
#ifndef SELFTESTS_FFMPEG_STORED_H
#define SELFTESTS_FFMPEG_STORED_H

#include "base/util.h"
#include "interpret/ffmpeg/interpreter.h"
#include "interpret/ffmpeg/piece.h"

#define STORED_START (1000 * NS_PER_S)
/* As often as a recorder does. */
#define STORED_PASS (60 * NS_PER_MS)

/* Little-endian. */
struct stored_piece {
	uint32_t delay; /* in microseconds, since the one before */
	uint32_t thread;
	uint32_t label : 24, is_head : 1, unused : 7;
	unsigned char piece[sizeof(struct ffmpeg_piece)];
};

_Static_assert(sizeof(struct stored_piece) == 28, "the stored format");

struct playback {
	struct ffmpeg_interpreter *interpreter;
	int64_t time, advanced;
};

static inline int playback_take(struct playback *playback, const struct stored_piece *stored)
{
	struct ffmpeg_piece piece;
	struct event event;
	int result = 0;

	playback->time += stored->delay * NS_PER_US;
	if (playback->time - playback->advanced > STORED_PASS) {
		playback->advanced = playback->time;
		result = ffmpeg_interpreter_advance(playback->interpreter, playback->time);
	}
	memcpy(&piece, stored->piece, sizeof(piece));
	event = ffmpeg_piece_event(stored->is_head ? FFMPEG_RAW_HEAD : FFMPEG_RAW_BODY,
				   stored->label, piece, playback->time, stored->thread);
	return result ?: ffmpeg_interpreter_write(playback->interpreter, &event, 1);
}

#endif
