/* SPDX-License-Identifier: MIT */
/* A decoder or an encoder. What comes out is matched with what went in by its PTS. */
#ifndef INTERPRET_FFMPEG_CODEC_H
#define INTERPRET_FFMPEG_CODEC_H

#include "interpret/ffmpeg/supply.h"

/* All zeroes is one that was already open when the probes went in. */
struct codec {
	struct station *station; /* that of its latest input */
	struct supply supply;
	struct held *held; /* what is inside, oldest first */
	size_t count, capacity;
	int64_t work; /* time in its calls that no frame has been charged for */
	unsigned int strays; /* outputs that matched nothing, for which as many inputs will stay */
	unsigned int matches; /* since the last of those */
	unsigned int passed; /* packets before it had a stage */
	uint32_t lost;
	bool encodes;
	bool in_step; /* every input and output has been seen, so they can be matched by order */
};

void codec_send(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call);
void codec_receive(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call);

/* The program has thrown away what was inside, as it does to seek. */
void codec_flush(struct codec *codec, struct lineage *lineage, const struct ffmpeg_call *call);

void codec_free(struct codec *codec, struct lineage *lineage);

#endif
