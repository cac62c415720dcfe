// SPDX-License-Identifier: MIT
#include "store/block_index.h"

#include "base/util.h"

#define UNSET UINT64_MAX

struct walk {
	int64_t from, to;
	bool entered; /* a block with events later than @from has been seen */
	int64_t reach; /* how far back the frames of the window began */
	bool pending; /* frames that began by @to may yet end */
	bool has_reach;
};

static bool read_header(const struct input_file *input, uint64_t offset, struct block *block)
{
	uint8_t header[BLOCK_HEADER_SIZE];
	struct input_file at = *input;

	at.offset = offset;
	return input_file_read(&at, header, sizeof(header)) == sizeof(header) &&
	       block_unpack(block, header);
}

bool block_index_header(const struct input_file *input, uint64_t offset, struct block *block)
{
	return read_header(input, offset, block) && block_index_next(offset, block) <= input->size;
}

static void walk_block(struct block_index *index, struct walk *walk, const struct block *block,
		       uint64_t next)
{
	if (block->type == BLOCK_EVENTS && block->records) {
		index->end = MAX(index->end, block->last);
		walk->entered |= block->last > walk->from;
		index->reach.inherits |= walk->entered && !walk->has_reach;
		walk->pending |= block->first <= walk->to;
	} else if (block->type == BLOCK_REACH) {
		walk->reach = walk->entered ? MIN(walk->reach, block->first) : block->first;
		walk->has_reach = true;
		index->reach.last = block->first;
		if (walk->pending || block->first <= walk->to)
			index->stop = next;
		walk->pending = block->first <= walk->to;
	} else if (block->type != BLOCK_EVENTS && block->type <= BLOCK_END) {
		index->end = MAX(index->end, block->first);
		index->finished = block->type == BLOCK_END;
	}
}

/*
 * The offset at which to start reading for @time. It is one block early, since a gap that lasts
 * until @time is stored under the time of its start.
 */
static uint64_t find_resume(const struct input_file *input, int64_t time)
{
	uint64_t offset = DUMP_HEADER_SIZE, previous = 0;
	struct block block;

	for (; block_index_header(input, offset, &block);
	     offset = block_index_next(offset, &block)) {
		if (block.type != BLOCK_EVENTS || !block.records)
			continue;
		if (block.last >= time)
			break;
		previous = offset;
	}
	return previous;
}

bool block_index_make(struct block_index *index, const struct input_file *input, int64_t from,
		      int64_t to)
{
	struct walk walk = { .from = from, .to = to, .reach = INT64_MAX };
	uint64_t offset = DUMP_HEADER_SIZE;
	struct block first, block;

	*index = (struct block_index){ .end = INT64_MIN, .stop = UNSET, .reach.last = INT64_MIN };
	if (!input->seekable || !block_index_header(input, offset, &first) ||
	    first.type != BLOCK_START)
		return false;
	for (; block_index_header(input, offset, &block);
	     offset = block_index_next(offset, &block)) {
		if (block.recording != first.recording || index->finished)
			return false;
		if (block.records && block.first < first.first)
			index->early = block_index_next(offset, &block);
		walk_block(index, &walk, &block, block_index_next(offset, &block));
	}
	/* A last block that is cut short is no damage. */
	if (offset + BLOCK_HEADER_SIZE <= input->size && !read_header(input, offset, &block))
		return false;
	if (walk.pending)
		index->stop = UNSET;
	index->reach.window = walk.entered ? MIN(walk.reach, from) : from;
	index->reach.inherits &= walk.has_reach;
	if (walk.has_reach && !index->reach.inherits && from != INT64_MIN)
		index->resume = find_resume(input, MIN(walk.reach, from));
	index->resume = MIN(index->resume, index->stop);
	return true;
}
