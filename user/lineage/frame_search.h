/* SPDX-License-Identifier: MIT */
/* Finds the frames in the history that have one stream and key, the latest first. */
#ifndef LINEAGE_FRAME_SEARCH_H
#define LINEAGE_FRAME_SEARCH_H

#include "lineage/hop.h"

struct frame_search {
	const struct history *history;
	uint32_t stream;
	int64_t key;
	int steps; /* that it may still take */
	size_t count;
	uint32_t next[SHARD_COUNT]; /* the next hop in each chain that has not run out */
};

/* @shards has a bit for each shard whose pipelines are to be searched. */
static inline void frame_search_start(struct frame_search *search, const struct history *history,
				      uint64_t shards, uint32_t stream, int64_t key)
{
	search->history = history;
	search->stream = stream;
	search->key = key;
	for (search->count = 0; shards; shards &= shards - 1)
		search->next[search->count++] =
			*history_chain(history, __builtin_ctzll(shards), stream, key);
	search->steps = HOP_MAX_STEPS * (int)search->count;
}

/* The newest hop of the next frame, or NULL. Each chain has the latest first, so merge them. */
static inline struct hop *frame_search_next(struct frame_search *search)
{
	const struct history *history = search->history;

	while (search->count && search->steps-- > 0) {
		uint32_t *latest = search->next;
		struct hop *hop;

		for (uint32_t *next = latest + 1; next < search->next + search->count; next++)
			if (history->newest - *next < history->newest - *latest)
				latest = next;
		hop = hop_at(history, *latest);
		*latest = hop ? hop->chain : search->next[--search->count];
		if (hop && hop->key == search->key && hop->site->stream == search->stream)
			return hop;
	}
	return NULL;
}

#define for_each_frame(search, newest, history, shards, stream, key)   \
	for (frame_search_start(search, history, shards, stream, key); \
	     ((newest) = frame_search_next(search));)

#endif
