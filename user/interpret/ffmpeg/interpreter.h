/* SPDX-License-Identifier: MIT */
/* Turns the calls of one process to FFmpeg into frames. docs/ffmpeg.md says how. */
#ifndef INTERPRET_FFMPEG_INTERPRETER_H
#define INTERPRET_FFMPEG_INTERPRETER_H

#include "interpret/ffmpeg/lineage.h"

struct ffmpeg_interpreter {
	struct lineage lineage;
	struct table codecs, filters; /* by address */
	bool joined_late; /* a codec was at work whose opening was not seen */
};

void ffmpeg_interpreter_init(struct ffmpeg_interpreter *interpreter, struct ffmpeg_shared *shared);
void ffmpeg_interpreter_release(struct ffmpeg_interpreter *interpreter);

/* In the ring's order. */
void ffmpeg_interpreter_take(struct ffmpeg_interpreter *interpreter,
			     const struct ffmpeg_call *call);
void ffmpeg_interpreter_take_node(struct ffmpeg_interpreter *interpreter,
				  const struct ffmpeg_node *node);

#endif
