// SPDX-License-Identifier: MIT
#include "interpret/runtime/tokens.h"

#include <stdlib.h>

struct sent_frame *frame_tokens_put(struct runtime_state *state, uint64_t token,
				    struct runtime_frame frame)
{
	struct frame_tokens *tokens = state->tokens;
	struct frame_token *entry = tokens ? table_get(&tokens->index, token) : NULL;

	if (entry)
		runtime_queue_forget(state, &entry->sent, EVENT_WITHDRAW);
	if (!frame.at.known) {
		if (entry)
			table_remove(&tokens->index, token);
		return NULL;
	}
	tokens = state->tokens =
		tokens ?: event_queue_allocate(&state->event_queue, NULL, 0, sizeof(*tokens));
	if (!tokens)
		return NULL;
	if (!entry) {
		entry = &tokens->ring[tokens->count++ % FRAME_TOKENS];
		runtime_queue_forget(state, &entry->sent, EVENT_ABANDON);
		if (table_get(&tokens->index, entry->token) == entry)
			table_remove(&tokens->index, entry->token);
		event_queue_check(&state->event_queue, table_put(&tokens->index, token, entry));
	}
	*entry = (struct frame_token){ token, { .time = state->now, .frame = frame } };
	return &entry->sent;
}

struct sent_frame *frame_tokens_get(const struct runtime_state *state, uint64_t token)
{
	struct frame_token *entry = state->tokens ? table_get(&state->tokens->index, token) : NULL;

	return entry ? &entry->sent : NULL;
}

void frame_tokens_free(struct frame_tokens *tokens)
{
	if (tokens)
		table_release(&tokens->index);
	free(tokens);
}
