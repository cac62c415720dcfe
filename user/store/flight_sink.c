// SPDX-License-Identifier: MIT
/*
 * The flight recorder's sink, which keeps the latest blocks in memory until a trigger. Every so
 * often the writer sends a start block and the open frames, which is a place where a dump could
 * begin. A dump begins at the oldest start block that is still held, and the later ones are left
 * out of it.
 */
#include <stdlib.h>

#include "base/util.h"
#include "store/block_sink.h"

struct flight_sink {
	struct block_sink base;
	struct block_sink *slices;
	int64_t length, limit;
	const struct memory_budget *budget;
	size_t used;
	struct list held;
	bool writing;
};

static size_t packed_size(const struct packed_block *packed)
{
	return sizeof(*packed) + PACKED_HEADROOM + packed->block.stored_size;
}

static struct packed_block *flight_take(struct flight_sink *flight)
{
	struct packed_block *packed = list_first(&flight->held, struct packed_block, link);

	if (packed) {
		list_remove(&flight->held, &packed->link);
		flight->used -= packed_size(packed);
	}
	return packed;
}

static const struct packed_block *second_start(const struct flight_sink *flight)
{
	const struct packed_block *packed = list_first(&flight->held, struct packed_block, link);

	while (packed && (packed = list_next(packed, link)) && packed->block.type != BLOCK_START)
		;
	return packed;
}

static void flight_forget(struct flight_sink *flight, int64_t now)
{
	size_t memory = MIN(flight->limit / 2,
			    (int64_t)memory_budget_share(flight->budget, BUDGET_FLIGHT_HELD));
	const struct packed_block *start;

	while ((start = second_start(flight)) &&
	       (start->block.first <= now - flight->length || flight->used > memory))
		while (list_first(&flight->held, struct packed_block, link) != start)
			free(flight_take(flight));
}

static int flight_pass(struct flight_sink *flight, struct packed_block *packed)
{
	if (packed->block.type == BLOCK_START || packed->role == ROLE_CARRIED) {
		free(packed);
		return 0;
	}
	flight->writing = packed->block.type != BLOCK_END;
	return flight->slices->put(flight->slices, packed);
}

static int flight_release(struct flight_sink *flight)
{
	struct block_sink *slices = flight->slices;
	struct packed_block *packed = flight_take(flight);
	int result;

	packed->role = ROLE_FRESH;
	result = slices->put(slices, packed);
	if (!result && list_first(&flight->held, struct packed_block, link)->role == ROLE_CARRIED)
		result = slices->put(slices, flight_take(flight));
	while (!result && (packed = flight_take(flight)))
		result = flight_pass(flight, packed);
	return result;
}

static int flight_put(struct block_sink *sink, struct packed_block *packed)
{
	struct flight_sink *flight = container_of(sink, struct flight_sink, base);
	bool triggers = packed->role == ROLE_TRIGGER;

	if (flight->writing)
		return flight_pass(flight, packed);
	list_append(&flight->held, &packed->link);
	flight->used += packed_size(packed);
	if (triggers || packed->block.type == BLOCK_START)
		flight_forget(flight, packed->block.first);
	return triggers ? flight_release(flight) : flight->slices->retry(flight->slices);
}

static int flight_close(struct block_sink *sink)
{
	struct flight_sink *flight = container_of(sink, struct flight_sink, base);
	int result = flight->slices->close(flight->slices);

	while (!list_is_empty(&flight->held))
		free(flight_take(flight));
	free(flight);
	return result;
}

struct block_sink *flight_sink_new(struct block_sink *slices, int64_t length, int64_t limit,
				   const struct memory_budget *budget)
{
	struct flight_sink *flight = malloc(sizeof(*flight));

	if (!flight) {
		slices->close(slices);
		return NULL;
	}
	*flight = (struct flight_sink){ .base = { .put = flight_put, .close = flight_close },
					.slices = slices,
					.length = length,
					.limit = limit,
					.budget = budget };
	return &flight->base;
}
