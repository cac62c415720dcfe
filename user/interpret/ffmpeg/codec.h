/* SPDX-License-Identifier: MIT */
/* One of FFmpeg's decoders or encoders. Each output is matched to an input by its PTS. */
#ifndef INTERPRET_FFMPEG_CODEC_H
#define INTERPRET_FFMPEG_CODEC_H

#include "interpret/ffmpeg/encoder_input.h"

/* A struct with only @context set stands for a codec that was open before the recording began. */
struct codec {
	struct context *context;
	char kind[sizeof(((struct ffmpeg_name *)0)->kind)];
	struct stage_row *row; /* that of its latest input */
	struct stage_row *program_row; /* for the time that the program spends on its frames */
	struct encoder_input input;
	struct held *held; /* the inputs that have not come out, oldest first */
	size_t count, capacity;
	int64_t work; /* time in its calls that no frame has been charged for */
	/* The latest struct ffmpeg_worked's time, and the time in its calls since then. */
	int64_t threads_time, calls_time;
	/* Outputs that matched no input; as many leftover inputs are not counted as drops. */
	unsigned int unmatched;
	unsigned int matches; /* outputs that have matched since the last unmatched one */
	unsigned int passed; /* inputs that were ignored before it had a row */
	uint32_t taker; /* the thread that has its latest frame */
	uint8_t media;
	bool encodes;
	bool offered; /* the last of @held is the input of a call that has not returned */
	bool has_key; /* it has had a key frame since it was opened or flushed */
	bool unordered; /* its time stamps are not in the order in which pictures are shown */
	bool saw_all; /* every input since it was opened has been seen */
	bool in_step; /* we know of all the inputs inside it, so outputs can be matched by order */
};

/*
 * Call codec_offer() at the entry of any call on the codec, and codec_send() at the return of a
 * call that sends. A picture that the program has made itself is linked to @made_from, the frame
 * that the thread is working on, unless that is NULL.
 */
void codec_offer(struct codec *codec, const struct call *call, const struct origin *made_from);
void codec_send(struct codec *codec, const struct call *call);

/*
 * A call that receives has returned. Returns whether a packet or frame came out, and if so fills in
 * @origin.
 */
bool codec_receive(struct codec *codec, const struct call *call, struct origin *origin);

/* Take the @time of a struct ffmpeg_worked. @call is the part so far of the call that it is in. */
void codec_note_threads(struct codec *codec, const struct call *call, int64_t time);

/* The codec has been opened, or the program has flushed it, as for a seek. */
void codec_flush(struct codec *codec, const struct call *call);

/* Records were lost, so the fate of the frames inside is unknown. */
void codec_lose(struct codec *codec, const struct call *call);

/* The codec is gone. The frames that were still inside are reported as ongoing. */
void codec_release(struct codec *codec, const struct call *call);

#endif
