/* SPDX-License-Identifier: MIT */
/*
 * What the program does to pictures between a filter graph and an encoder, as -r does: it may
 * discard some, and send others twice.
 */
#ifndef INTERPRET_FFMPEG_ENCODER_INPUT_H
#define INTERPRET_FFMPEG_ENCODER_INPUT_H

#include "interpret/ffmpeg/stage_row.h"

#define ENCODER_MAX_SINKS 64

/* All zeroes is that of an encoder that has had no frame. */
struct encoder_input {
	/* The outputs of graphs that gave out each of the encoder's pictures. */
	struct sink_position {
		struct sink_totals *sink;
		uint64_t picture, drops; /* the highest that the encoder has had */
	} * sinks;
	size_t count, capacity;
	struct frame_identity last_frame;
	uint64_t last_data;
	unsigned int originals; /* the sends of that frame that a stage gave it out for */
};

/*
 * The encoder has taken the picture of @call into @row. Drops what is missing before it, and gives
 * whether the program sent it as a copy. With @whole, the encoder has had no picture that we
 * missed.
 */
bool encoder_input_take(struct encoder_input *input, const struct stage_row *row,
			const struct call *call, bool whole);

/* The encoder takes no more. If the graph came to its end, what is missing was dropped. */
void encoder_input_finish(struct encoder_input *input, const struct stage_row *row,
			  const struct call *call);

/* Pictures have gone by unseen, or the encoder is gone. */
void encoder_input_release(struct encoder_input *input);

#endif
