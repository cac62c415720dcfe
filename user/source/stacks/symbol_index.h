/* SPDX-License-Identifier: MIT */
/*
 * The functions of a binary, sorted by address, from the symbols that elf/symbols.h reads. libdwfl
 * could look them up too, but it searches the whole table for each address, and it maps the file,
 * so that the recorder would crash if the file were cut short.
 */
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

/* Add the functions of a file. If memory runs out, the rest are left out. */
void symbol_index_add(struct symbol_index *index, const struct symbols *file);

/* Call this after the last file has been added. */
void symbol_index_sort(struct symbol_index *index);

/* The function that contains @address, or NULL if it lies in a gap between functions. */
const struct indexed_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address);

void symbol_index_release(struct symbol_index *index);

#endif
