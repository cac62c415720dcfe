/* SPDX-License-Identifier: MIT */
/*
 * How a record of FFmpeg travels as raw events, which hold 16 bytes each. The pieces after the head
 * go first, but for those that are all zeroes. The head follows, and says how many there were.
 */
#ifndef UAPI_FFMPEG_PIECES_H
#define UAPI_FFMPEG_PIECES_H

#include <stdint.h>
#include <string.h>

#include "uapi/ffmpeg_record.h"

/* Kinds of raw events. The @label of a body is its place in the record, and of a head, the pid. */
#define FFMPEG_RAW_BODY 224
#define FFMPEG_RAW_HEAD 225

struct ffmpeg_piece {
	int64_t key;
	uint32_t id, arg;
};

/* Gives whether it was stored. @label has 24 bits: an event's stage, and above that its flags. */
typedef bool ffmpeg_piece_sender(void *context, uint8_t kind, uint32_t label,
				 struct ffmpeg_piece piece);

/* Gives false, and leaves the record incomplete, as soon as a piece is not stored. */
static inline bool ffmpeg_pieces_send(const void *record, size_t size, uint32_t pid,
				      ffmpeg_piece_sender *send, void *context)
{
	struct ffmpeg_piece piece;
	struct ffmpeg_head head;

	memcpy(&head, record, sizeof(head));
	head.pieces = 0;
	for (uint32_t place = 1; place < size / sizeof(piece); place++) {
		memcpy(&piece, (const char *)record + place * sizeof(piece), sizeof(piece));
		if (!piece.key && !piece.id && !piece.arg)
			continue;
		if (!send(context, FFMPEG_RAW_BODY, place, piece))
			return false;
		head.pieces++;
	}
	memcpy(&piece, &head, sizeof(piece));
	return send(context, FFMPEG_RAW_HEAD, pid, piece);
}

#endif
