/* SPDX-License-Identifier: MIT */
/* The stacks that one block carries: those of its samples, with their callers and functions. */
#ifndef STORE_BLOCK_STACKS_H
#define STORE_BLOCK_STACKS_H

#include "model/stacks.h"
#include "store/bytes.h"

#define BLOCK_MAX_STACKS 131072

/* The writer's side. All zeroes is an empty list. */
struct block_stacks {
	struct table places, function_places; /* by id, each one's place in the block, from 1 */
	struct bytes list, functions;
};

/* List the stack @id, and give its place. That is zero for the empty stack, or in a full block. */
uint32_t block_stacks_list(struct block_stacks *listing, const struct stacks *stacks, uint32_t id);

/* Write the listed stacks, if there are any, and start an empty list. */
void block_stacks_encode(struct block_stacks *listing, struct bytes *out);

void block_stacks_release(struct block_stacks *listing);

/* The reader's side: the id for each place in a block. */
struct block_stack_ids {
	uint32_t count;
	uint32_t stacks[1 + BLOCK_MAX_STACKS];
	uint32_t functions[BLOCK_MAX_STACKS];
};

/* Add a block's stacks to @stacks. Gives 0, -ENOMEM or -EBADMSG. */
int block_stacks_decode(struct block_stack_ids *ids, struct stacks *stacks, struct cursor *in);

#endif
