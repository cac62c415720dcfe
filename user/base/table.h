/* SPDX-License-Identifier: MIT */
/* A hash table from 64-bit keys to pointers. All zeroes is an empty table. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct table {
	struct table_slot *slots;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

static inline uint32_t hash_u64(uint64_t key)
{
	return (uint32_t)(((key ^ (key >> 32)) * 0x9e3779b97f4a7c15ULL) >> 32);
}

/* Continue @hash over @value. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash * 0xff51afd7ed558ccdULL + value + 1) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

/* Continue @hash, which starts from any constant, over @text and its terminator. */
uint64_t hash_text(uint64_t hash, const char *text);

static inline void *table_get(const struct table *table, uint64_t key)
{
	size_t mask = table->capacity - 1;

	if (!table->count)
		return NULL;
	for (size_t i = hash_u64(key) & mask;; i = (i + 1) & mask)
		if (table->slots[i].key == key || !table->slots[i].value)
			return table->slots[i].value;
}

/* Add or replace. @value is not NULL. Gives 0 or -ENOMEM. */
int table_put(struct table *table, uint64_t key, void *value);

/* Gives the value that was removed, or NULL. */
void *table_remove(struct table *table, uint64_t key);

/* Leaves an empty table. The values are the caller's to free. */
void table_release(struct table *table);

/* The same, but with free() on each value. */
void table_free_all(struct table *table);

/* The first value at or after *@position, which moves past it; NULL at the end. */
void *table_next(const struct table *table, size_t *position);

/* Visit every value, in no order. The body must not add or remove. */
#define table_for_each(table, value) \
	for (size_t position_ = 0; ((value) = table_next((table), &position_));)

/* The entry under @key, which is @size zeroes from calloc() if it is new. NULL without memory. */
void *table_get_or_add(struct table *table, uint64_t key, size_t size);

#endif
