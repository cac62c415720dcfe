// SPDX-License-Identifier: MIT
#include "base/table.h"

#include <errno.h>
#include <stdlib.h>

#define SMALL_TABLE 1024

uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3ULL;
	while (*text++);
	return hash;
}

static struct table_slot *table_probe(const struct table *table, uint64_t key)
{
	size_t mask = table->capacity - 1;
	size_t i = hash_u64(key) & mask;

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & mask;
	return &table->slots[i];
}

static int table_grow(struct table *table)
{
	struct table bigger = { .capacity = table->capacity ? table->capacity * 2 : 8,
				.count = table->count };

	bigger.slots = calloc(bigger.capacity, sizeof(*bigger.slots));
	if (!bigger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			*table_probe(&bigger, table->slots[i].key) = table->slots[i];
	free(table->slots);
	*table = bigger;
	return 0;
}

int table_put(struct table *table, uint64_t key, void *value)
{
	struct table_slot *slot;

	/* A collision costs a mispredicted branch, so small tables are kept sparse. */
	if (table->count * (table->capacity < SMALL_TABLE ? 8 : 2) >= table->capacity &&
	    table_grow(table))
		return -ENOMEM;
	slot = table_probe(table, key);
	table->count += !slot->value;
	*slot = (struct table_slot){ key, value };
	return 0;
}

void *table_remove(struct table *table, uint64_t key)
{
	size_t mask = table->capacity - 1;
	void *value = table_get(table, key);
	size_t empty;

	if (!value)
		return NULL;
	/*
	 * Move later entries of the probe sequence back into the empty slot, so that no tombstone
	 * is needed.
	 */
	empty = table_probe(table, key) - table->slots;
	for (size_t i = (empty + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		size_t home = hash_u64(table->slots[i].key) & mask;

		if (((i - home) & mask) >= ((i - empty) & mask)) {
			table->slots[empty] = table->slots[i];
			empty = i;
		}
	}
	table->slots[empty].value = NULL;
	table->count--;
	return value;
}

void table_release(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

void table_free_all(struct table *table)
{
	for (size_t i = 0; i < table->capacity; i++)
		free(table->slots[i].value);
	table_release(table);
}

void *table_next(const struct table *table, size_t *position)
{
	while (*position < table->capacity) {
		void *value = table->slots[(*position)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void *table_get_or_add(struct table *table, uint64_t key, size_t size)
{
	void *entry = table_get(table, key);

	if (entry)
		return entry;
	entry = calloc(1, size);
	if (entry && !table_put(table, key, entry))
		return entry;
	free(entry);
	return NULL;
}
