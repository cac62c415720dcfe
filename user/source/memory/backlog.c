// SPDX-License-Identifier: MIT
#include "source/memory/backlog.h"

#include "base/util.h"

void backlog_trim_mapped(struct region_reader *readers, size_t most)
{
	size_t chunks = 0;

	for (const struct region_reader *reader = readers; reader; reader = reader->next)
		chunks += MIN(reader->pool.touched, reader->pool.fresh);
	if (chunks <= most / sizeof(struct chunk))
		return;
	for (struct region_reader *reader = readers; reader; reader = reader->next)
		pool_unmap_pages(&reader->pool);
}

static size_t records_due(const struct region_reader *readers, int64_t time)
{
	size_t count = 0;

	for (const struct region_reader *reader = readers; reader; reader = reader->next) {
		const struct pool *pool = &reader->pool;

		for (size_t i = 0; reader->state == REGION_RECORDING && i < pool->cursor_count; i++)
			if (pool->cursors[i].due <= time)
				count += pool->cursors[i].available - pool->cursors[i].read;
	}
	return count;
}

void backlog_plan(struct region_context *context, struct region_reader *readers, size_t most,
		  size_t most_mapped)
{
	int64_t low = context->horizon ?: context->previous, high = context->now;

	context->horizon = 0;
	if (records_due(readers, INT64_MAX) <= most)
		return;
	for (struct region_reader *reader = readers; reader; reader = reader->next) {
		region_reader_date_cursors(reader);
		backlog_trim_mapped(readers, most_mapped);
	}
	low = MIN(low, context->previous);
	while (low < high) {
		int64_t middle = low + (high - low) / 2;
		size_t count = records_due(readers, middle);

		if (count > most)
			high = middle;
		else if (count < most / 4 * 3)
			low = middle + 1;
		else
			low = high = middle;
	}
	context->horizon = high;
	context->room = (int64_t)most;
}
