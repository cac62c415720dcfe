// SPDX-License-Identifier: MIT
#include "store/block_stacks.h"

#include <errno.h>
#include <stdlib.h>

/*
 * More would not fit in BLOCK_MAX_SIZE, in a block that also has the largest possible set of names.
 */
#define MAX_FUNCTION_BYTES (2u << 20)

static uint32_t place_add(struct block_stacks *listing, struct table *places, uint32_t id)
{
	listing->list.failed |= !!table_put(places, id, (void *)(places->count + 1));
	return places->count;
}

static uint32_t function_list(struct block_stacks *listing, const struct stacks *stacks,
			      uint32_t id)
{
	const struct function_name *function = &stacks->functions[id];
	uint32_t place = (uintptr_t)table_get(&listing->function_places, id);

	if (place)
		return place;
	bytes_string(&listing->functions, function->name);
	bytes_string(&listing->functions, function->file ?: "");
	bytes_varint(&listing->functions, function->line);
	return place_add(listing, &listing->function_places, id);
}

uint32_t block_stacks_list(struct block_stacks *listing, const struct stacks *stacks, uint32_t id)
{
	uint32_t missing[STACKS_MAX_DEPTH], count = 0, place = 0;

	if (id > stacks->count)
		return 0;
	for (; id && !(place = (uintptr_t)table_get(&listing->places, id));
	     id = stacks_at(stacks, id)->caller)
		missing[count++] = id;
	if (count && (listing->places.count + count > BLOCK_MAX_STACKS ||
		      listing->functions.size > MAX_FUNCTION_BYTES))
		return 0;
	while (count--) {
		uint32_t function = stacks_at(stacks, missing[count])->function;

		/*
		 * The caller is stored as a distance back, since it is usually the previous stack.
		 */
		bytes_varint(&listing->list, listing->places.count - place);
		bytes_varint(&listing->list, function_list(listing, stacks, function) - 1);
		place = place_add(listing, &listing->places, missing[count]);
	}
	return place;
}

void block_stacks_encode(struct block_stacks *listing, struct bytes *out)
{
	out->failed |= listing->list.failed || listing->functions.failed;
	if (!listing->places.count)
		return;
	bytes_varint(out, listing->function_places.count);
	bytes_add(out, listing->functions.data, listing->functions.size);
	bytes_varint(out, listing->places.count);
	bytes_add(out, listing->list.data, listing->list.size);
	block_stacks_release(listing);
}

void block_stacks_release(struct block_stacks *listing)
{
	table_release(&listing->places);
	table_release(&listing->function_places);
	free(listing->list.data);
	free(listing->functions.data);
	*listing = (struct block_stacks){ 0 };
}

static int decode_function(struct stacks *stacks, struct cursor *in)
{
	const char *name = cursor_string(in);
	const char *file = cursor_string(in);
	uint32_t line = cursor_bounded(in, UINT32_MAX);

	if (in->failed)
		return -EBADMSG;
	return stacks_function(stacks, (struct function_name){ name, *file ? file : NULL, line });
}

int block_stacks_decode(struct block_stack_ids *ids, struct stacks *stacks, struct cursor *in)
{
	uint32_t function_count, count;
	int result = 0;

	ids->count = 0;
	if (!cursor_left(in))
		return 0;
	function_count = cursor_bounded(in, BLOCK_MAX_STACKS);
	for (uint32_t i = 0; i < function_count && result >= 0; i++)
		ids->functions[i] = result = decode_function(stacks, in);
	count = cursor_bounded(in, BLOCK_MAX_STACKS);
	while (ids->count < count && result >= 0) {
		uint32_t caller = ids->count - cursor_bounded(in, ids->count);
		uint64_t function = cursor_varint(in);

		if (in->failed || function >= function_count)
			return -EBADMSG;
		result = stacks_call(stacks, ids->stacks[caller], ids->functions[function]);
		ids->stacks[++ids->count] = result;
	}
	return result < 0 ? result : in->failed ? -EBADMSG : 0;
}
