// SPDX-License-Identifier: MIT
/*
 * The writer sends a start block and the open frames every so often. Each is a place where a dump
 * could begin: the oldest that is held does begin it, and the later ones are left out.
 */
#include <stdlib.h>

#include "base/util.h"
#include "store/depot.h"

struct flight_depot {
	struct depot base;
	struct depot *slices;
	int64_t length;
	size_t memory, used;
	struct list held;
	bool writing;
};

static size_t parcel_size(const struct parcel *parcel)
{
	return sizeof(*parcel) + PARCEL_HEADROOM + parcel->block.stored_size;
}

static struct parcel *flight_take(struct flight_depot *flight)
{
	struct parcel *parcel = list_first(&flight->held, struct parcel, link);

	if (parcel) {
		list_remove(&flight->held, &parcel->link);
		flight->used -= parcel_size(parcel);
	}
	return parcel;
}

static const struct parcel *second_start(const struct flight_depot *flight)
{
	const struct parcel *parcel = list_first(&flight->held, struct parcel, link);

	while (parcel && (parcel = list_next(parcel, link)) && parcel->block.type != BLOCK_START)
		;
	return parcel;
}

static void flight_forget(struct flight_depot *flight, int64_t now)
{
	const struct parcel *start;

	while ((start = second_start(flight)) &&
	       (start->block.first <= now - flight->length || flight->used > flight->memory))
		while (list_first(&flight->held, struct parcel, link) != start)
			free(flight_take(flight));
}

static int flight_pass(struct flight_depot *flight, struct parcel *parcel)
{
	if (parcel->block.type == BLOCK_START || parcel->role == PARCEL_CARRIED) {
		free(parcel);
		return 0;
	}
	flight->writing = parcel->block.type != BLOCK_END;
	return flight->slices->put(flight->slices, parcel);
}

static int flight_release(struct flight_depot *flight)
{
	struct depot *slices = flight->slices;
	struct parcel *parcel = flight_take(flight);
	int result;

	parcel->role = PARCEL_FRESH;
	result = slices->put(slices, parcel);
	if (!result && list_first(&flight->held, struct parcel, link)->role == PARCEL_CARRIED)
		result = slices->put(slices, flight_take(flight));
	while (!result && (parcel = flight_take(flight)))
		result = flight_pass(flight, parcel);
	return result;
}

static int flight_put(struct depot *depot, struct parcel *parcel)
{
	struct flight_depot *flight = container_of(depot, struct flight_depot, base);
	bool triggers = parcel->role == PARCEL_TRIGGER;

	if (flight->writing)
		return flight_pass(flight, parcel);
	list_append(&flight->held, &parcel->link);
	flight->used += parcel_size(parcel);
	if (triggers || parcel->block.type == BLOCK_START)
		flight_forget(flight, parcel->block.first);
	return triggers ? flight_release(flight) : flight->slices->retry(flight->slices);
}

static int flight_close(struct depot *depot)
{
	struct flight_depot *flight = container_of(depot, struct flight_depot, base);
	int result = flight->slices->close(flight->slices);

	while (!list_is_empty(&flight->held))
		free(flight_take(flight));
	free(flight);
	return result;
}

struct depot *flight_depot_new(struct depot *slices, int64_t length, size_t memory)
{
	struct flight_depot *flight = malloc(sizeof(*flight));

	if (!flight) {
		slices->close(slices);
		return NULL;
	}
	*flight = (struct flight_depot){ .base = { .put = flight_put, .close = flight_close },
					 .slices = slices,
					 .length = length,
					 .memory = memory };
	return &flight->base;
}
