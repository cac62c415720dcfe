/* SPDX-License-Identifier: MIT */
/*
 * The names that one block carries: those that its events use, and the stages that are new or
 * changed. No block depends on another's, so a reader can lose or skip any of them.
 */
#ifndef STORE_BLOCK_NAMES_H
#define STORE_BLOCK_NAMES_H

#include "model/names.h"
#include "store/bytes.h"

#define BLOCK_MAX_STREAMS 16385

struct block_stage {
	uint32_t flags; /* with @domain, as they were when the block's events arrived */
	uint8_t domain;
	uint8_t descriptions; /* how many of a factory and a bin it had */
	bool listed;
	uint32_t index; /* in the block */
};

struct block_stream {
	bool listed;
	uint32_t index;
};

/* The writer's side, indexed by id. To initialize, set @names and zero the rest. */
struct block_names {
	const struct names *names;
	struct block_stage *stages;
	struct block_stream *streams;
	size_t stage_count, stream_count, edge_count;
	size_t stage_capacity, stream_capacity;
	uint32_t revision;
	bool has_news;
};

/* Catch up with the names, and list what is new for the next block. Gives 0 or -ENOMEM. */
int block_names_update(struct block_names *listing);

/* Write the listed names, give each its index, and start an empty list. */
void block_names_encode(struct block_names *listing, struct bytes *out, struct bytes *descriptions);

void block_names_release(struct block_names *listing);

/* The reader's side: the id for each index in a block. */
struct block_ids {
	uint32_t stage_count, stream_count;
	uint32_t stages[NAMES_MAX_STAGES];
	uint32_t streams[BLOCK_MAX_STREAMS];
};

/* Add a block's names to @names. Gives 0, -ENOMEM or -EBADMSG. */
int block_names_decode(struct block_ids *ids, struct names *names, struct cursor *in,
		       struct cursor *descriptions);

#endif
