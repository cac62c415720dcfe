// SPDX-License-Identifier: MIT
#include "source/stacks/symbol_index.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

/* Assembly often gives its functions no size. They then reach to the next, but at most this far. */
#define UNSIZED_REACH 16384

/* Prefer the name that a programmer knows: malloc, rather than __libc_malloc. */
static uint8_t symbol_rank(const char *name, const GElf_Sym *symbol)
{
	return 8 * !!symbol->st_size + 2 * (3 - MIN(strspn(name, "_"), 3)) +
	       (GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

static int symbol_add(void *context, const char *name, const GElf_Sym *symbol)
{
	struct symbol_index *index = context;
	int type = GELF_ST_TYPE(symbol->st_info);
	bool is_thumb = sizeof(long) == 4 && symbol->st_value & 1;

	if (type != STT_FUNC && type != STT_GNU_IFUNC)
		return 0;
	if (array_reserve(index->items, index->capacity, index->count + 1))
		return 1;
	index->items[index->count++] =
		(struct indexed_symbol){ symbol->st_value - is_thumb, name,
					 MIN(symbol->st_size, UINT32_MAX),
					 symbol_rank(name, symbol), is_thumb };
	return 0;
}

void symbol_index_add(struct symbol_index *index, const struct symbols *file)
{
	symbols_walk_all(file, symbol_add, index);
}

static int by_address(const void *left, const void *right)
{
	const struct indexed_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address)	 ?:
		       COMPARE(a->rank, b->rank) ?:
						   strcmp(b->name, a->name);
}

void symbol_index_sort(struct symbol_index *index)
{
	if (index->count)
		qsort(index->items, index->count, sizeof(*index->items), by_address);
}

const struct indexed_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address)
{
	const struct indexed_symbol *symbol;
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	symbol = &index->items[low - 1];
	return address - symbol->address < (symbol->size ?: UNSIZED_REACH) ? symbol : NULL;
}

void symbol_index_release(struct symbol_index *index)
{
	free(index->items);
}
