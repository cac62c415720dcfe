/* SPDX-License-Identifier: MIT */
/* Reads the dynamic section of a loaded ELF file. It takes no lock and runs none of the file's
 * code. */
#ifndef HOOKS_PRELOAD_DYNAMIC_H
#define HOOKS_PRELOAD_DYNAMIC_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum relocation_table {
	RELOCATIONS_PLT,
	RELOCATIONS_RELA,
	RELOCATIONS_REL,
	RELOCATION_TABLES,
};

struct dynamic {
	uintptr_t base;
	bool is_own; /* the file is this library */
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash, *hash;
	struct {
		const char *start;
		size_t size, step;
	} relocations[RELOCATION_TABLES];
};

/* A word of a file that the loader fills with the address of the symbol @name. */
struct dynamic_slot {
	void **address;
	const char *name;
	bool in_plt; /* so the loader may put that off until the first call */
	/* How far dynamic_next_slot() has got. */
	enum relocation_table table;
	size_t offset;
};

struct dynamic dynamic_read(const struct dl_phdr_info *info);

uint32_t dynamic_hash(const char *name);

/* The default version of @name, whose dynamic_hash() is @hash. NULL unless the file defines it. */
const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, const char *name, uint32_t hash);

/* Moves @slot, which starts as zeros, to the file's next slot. False after the last. */
bool dynamic_next_slot(const struct dynamic *dynamic, struct dynamic_slot *slot);

#endif
