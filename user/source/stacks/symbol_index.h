/* SPDX-License-Identifier: MIT */
/* The functions of a binary, by address. */
#ifndef SOURCE_STACKS_SYMBOL_INDEX_H
#define SOURCE_STACKS_SYMBOL_INDEX_H

#include "source/elf/symbols.h"

struct indexed_symbol {
	uint64_t address;
	const char *name; /* libelf's, which lasts as long as its file is open */
	uint32_t size;
	uint8_t rank; /* of several names for one address, the highest is shown */
	bool is_thumb;
};

/* All zeroes is an empty one. */
struct symbol_index {
	struct indexed_symbol *items;
	size_t count, capacity;
};

/* Add those of a file. When memory runs out, it has fewer. */
void symbol_index_add(struct symbol_index *index, const struct symbols *file);

/* After the last file. */
void symbol_index_sort(struct symbol_index *index);

/* The function that has @address, or NULL. Merely being the nearest is not enough. */
const struct indexed_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address);

void symbol_index_release(struct symbol_index *index);

#endif
