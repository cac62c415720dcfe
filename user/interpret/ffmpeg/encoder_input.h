/* SPDX-License-Identifier: MIT */
/*
 * Detects the pictures that the program discards or repeats between a filter graph and an encoder,
 * as ffmpeg's -r option does.
 */
#ifndef INTERPRET_FFMPEG_ENCODER_INPUT_H
#define INTERPRET_FFMPEG_ENCODER_INPUT_H

#include "interpret/ffmpeg/stage_row.h"

#define ENCODER_MAX_SINKS 64

/* All zeroes is the state before the encoder's first frame. */
struct encoder_input {
	/*
	 * The graph outputs that may feed the encoder: those that gave out every one of its
	 * pictures.
	 */
	struct sink_position {
		struct sink_totals *sink;
		/* The sink's totals at the latest picture that the encoder had. */
		uint64_t picture, drops;
	} * sinks;
	size_t count, capacity;
	struct frame_identity last_frame;
	uint64_t last_data;
	/* How many times @last_frame has been sent, not counting the program's copies. */
	unsigned int originals;
};

/*
 * The encoder has taken the picture of @call into @row. Report as drops the pictures that were
 * skipped before it. Returns whether the program sent it as a repeat. @saw_all says that we have
 * seen every picture that the encoder has had.
 */
bool encoder_input_take(struct encoder_input *input, const struct stage_row *row,
			const struct call *call, bool saw_all);

/*
 * The encoder takes no more pictures. If the graph reached its end, report the pictures that never
 * got to the encoder as drops.
 */
void encoder_input_finish(struct encoder_input *input, const struct stage_row *row,
			  const struct call *call);

/* Forget the state, because pictures have passed unseen or the encoder is gone. */
void encoder_input_release(struct encoder_input *input);

#endif
