/* SPDX-License-Identifier: MIT */
/*
 * An index made from a dump's block headers alone. It says where the dump ends, and which blocks
 * must be read for a window of time.
 */
#ifndef STORE_BLOCK_INDEX_H
#define STORE_BLOCK_INDEX_H

#include "base/input_file.h"
#include "model/trace.h"
#include "store/block.h"

/* What a dump's reach blocks say of the frames that end in a window. */
struct dump_reach {
	int64_t window; /* they began no earlier, as far as this dump says */
	/* Some end before its first reach block, so the last one of the slice before holds too. */
	bool inherits;
	int64_t last; /* what its last reach block says, or INT64_MIN if it has none */
};

struct block_index {
	int64_t end;
	bool finished;
	/*
	 * The file offset after the last block with events from before the recording's start, or
	 * zero.
	 */
	uint64_t early;
	/* The window's figures depend only on the blocks between these two file offsets. */
	uint64_t resume, stop;
	struct dump_reach reach;
};

/*
 * Index the blocks for the window from @from to @to. Returns false if the file cannot seek or is
 * damaged. Without reach blocks, the dump must be read from its start.
 */
bool block_index_make(struct block_index *index, const struct input_file *input, int64_t from,
		      int64_t to);

/* The header at @offset, if it is sound and its whole block is in the file. */
bool block_index_header(const struct input_file *input, uint64_t offset, struct block *block);

static inline uint64_t block_index_next(uint64_t offset, const struct block *block)
{
	return offset + BLOCK_HEADER_SIZE + block->stored_size;
}

#endif
