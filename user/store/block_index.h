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
	int64_t reach; /* the window's frames began no earlier, as far as the dump says */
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
