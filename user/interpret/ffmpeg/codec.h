/* SPDX-License-Identifier: MIT */
/* A decoder or an encoder. What comes out is matched with what went in by its PTS. */
#ifndef INTERPRET_FFMPEG_CODEC_H
#define INTERPRET_FFMPEG_CODEC_H

#include "interpret/ffmpeg/encoder_input.h"

/* With only its context set, it is one that was already open when the recording began. */
struct codec {
	struct context *context;
	char kind[sizeof(((struct ffmpeg_name *)0)->kind)];
	struct stage_row *row; /* that of its latest input */
	struct stage_row *program_row; /* for the time that the program spends on its frames */
	struct encoder_input input;
	struct held *held; /* what is inside, oldest first */
	size_t count, capacity;
	int64_t work; /* time in its calls that no frame has been charged for */
	unsigned int strays; /* outputs that matched nothing, for which as many inputs will stay */
	unsigned int matches; /* since the last of those */
	unsigned int passed; /* inputs before it had a row */
	uint32_t taker; /* the thread that has its latest frame */
	uint8_t media;
	bool encodes;
	bool offered; /* the last of @held is the input of a call that has not returned */
	bool has_key; /* it has had a key frame since it was opened or flushed */
	bool unordered; /* its time stamps are not in the order in which pictures are shown */
	bool whole; /* every input since it was opened has been seen */
	bool in_step; /* the same for outputs too, so they can be matched by order */
};

/*
 * The entry of any call, and the return of one that sends. A picture that the program has made
 * itself is linked to @made_from, the frame that the thread has, unless that is NULL.
 */
void codec_offer(struct codec *codec, const struct call *call, const struct origin *made_from);
void codec_send(struct codec *codec, const struct call *call);

/* Gives whether a packet or frame came out, and then its @origin. */
bool codec_receive(struct codec *codec, const struct call *call, struct origin *origin);

/* It has been opened, or the program has thrown away what was inside, as it does to seek. */
void codec_flush(struct codec *codec, const struct call *call);

/* Records were lost. */
void codec_lose(struct codec *codec, const struct call *call);

/* What is still inside stays ongoing. */
void codec_release(struct codec *codec, const struct call *call);

#endif
