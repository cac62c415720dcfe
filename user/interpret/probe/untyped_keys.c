// SPDX-License-Identifier: MIT
#include "interpret/probe/untyped_keys.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_OPEN 65536

struct open_key {
	struct list_link link;
	int64_t key;
	uint32_t stream;
	bool untyped;
};

static uint64_t half_of(uint32_t stream, int64_t key)
{
	return (uint64_t)stream << 32 | (uint32_t)key;
}

static void key_free(struct untyped_keys *keys, struct open_key *open)
{
	if (!open)
		return;
	list_remove(&keys->open, &open->link);
	table_remove(&keys->by_whole, hash_mix(open->stream, open->key));
	if (table_get(&keys->by_half, half_of(open->stream, open->key)) == open)
		table_remove(&keys->by_half, half_of(open->stream, open->key));
	free(open);
}

int untyped_keys_begin(struct untyped_keys *keys, const struct event *begin, bool untyped)
{
	uint64_t whole = hash_mix(begin->stream, begin->key);
	struct open_key *open;

	key_free(keys, table_get(&keys->by_whole, whole));
	if (keys->by_whole.count == MAX_OPEN)
		key_free(keys, list_first(&keys->open, struct open_key, link));
	open = table_get_or_add(&keys->by_whole, whole, sizeof(*open));
	if (!open)
		return -ENOMEM;
	*open = (struct open_key){ .key = begin->key, .stream = begin->stream, .untyped = untyped };
	list_append(&keys->open, &open->link);
	return table_put(&keys->by_half, half_of(open->stream, open->key), open);
}

bool untyped_keys_end(struct untyped_keys *keys, struct event *end, bool untyped)
{
	struct open_key *open = table_get(&keys->by_whole, hash_mix(end->stream, end->key));

	if (open) {
		key_free(keys, open);
		return false;
	}
	open = table_get(&keys->by_half, half_of(end->stream, end->key));
	if (!open || !(untyped || open->untyped))
		return false;
	end->key = open->key;
	key_free(keys, open);
	return true;
}

void untyped_keys_release(struct untyped_keys *keys)
{
	table_free_all(&keys->by_whole);
	table_release(&keys->by_half);
}
