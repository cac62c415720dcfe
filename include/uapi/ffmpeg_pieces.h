/* SPDX-License-Identifier: MIT */
/*
 * How the preloaded hooks send a record of ffmpeg_record.h, when a raw event holds only 16 bytes.
 * The record is cut into pieces of that size. All but the first are sent in order, leaving out any
 * that is all zeroes. The first, the head, is sent last and says how many came before it.
 */
#ifndef UAPI_FFMPEG_PIECES_H
#define UAPI_FFMPEG_PIECES_H

#include <stdint.h>
#include <string.h>

#include "uapi/ffmpeg_record.h"

/* Kinds of raw events. A body's @label is its index in the record, and a head's is the pid. */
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
