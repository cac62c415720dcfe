/* SPDX-License-Identifier: MIT */
/*
 * Maps tokens to recent frames. A token stands for a piece of memory that holds a frame, or for an
 * item in a queue. It lets us recognise the frame when another call or thread picks that up.
 */
#ifndef INTERPRET_RUNTIME_TOKENS_H
#define INTERPRET_RUNTIME_TOKENS_H

#include "interpret/runtime/queue.h"

#define FRAME_TOKENS 32768

struct frame_token {
	uint64_t token;
	struct sent_frame sent;
};

struct frame_tokens {
	struct table index;
	size_t count;
	struct frame_token ring[FRAME_TOKENS];
};

/* From now on @token stands for @frame. If that is not known, it stands for none, and this is NULL.
 */
struct sent_frame *frame_tokens_put(struct runtime_state *state, uint64_t token,
				    struct runtime_frame frame);

/* NULL if it stands for none. */
struct sent_frame *frame_tokens_get(const struct runtime_state *state, uint64_t token);

void frame_tokens_free(struct frame_tokens *tokens);

#endif
