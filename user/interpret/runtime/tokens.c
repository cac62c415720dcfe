// SPDX-License-Identifier: MIT
#include "interpret/runtime/tokens.h"

#include <stdlib.h>

void frame_tokens_put(struct runtime_state *state, uint64_t token, struct runtime_frame frame)
{
	struct frame_tokens *tokens = state->tokens;
	struct frame_token *entry;

	if (!frame.at.known) {
		if (tokens)
			table_remove(&tokens->index, token);
		return;
	}
	tokens = state->tokens =
		tokens ?: event_queue_allocate(&state->event_queue, NULL, 0, sizeof(*tokens));
	if (!tokens)
		return;
	entry = table_get(&tokens->index, token);
	if (!entry) {
		entry = &tokens->ring[tokens->count++ % FRAME_TOKENS];
		if (table_get(&tokens->index, entry->token) == entry)
			table_remove(&tokens->index, entry->token);
		event_queue_check(&state->event_queue, table_put(&tokens->index, token, entry));
	}
	*entry = (struct frame_token){ token, state->now, frame };
}

const struct frame_token *frame_tokens_get(const struct runtime_state *state, uint64_t token)
{
	return state->tokens ? table_get(&state->tokens->index, token) : NULL;
}

void frame_tokens_free(struct frame_tokens *tokens)
{
	if (tokens)
		table_release(&tokens->index);
	free(tokens);
}
