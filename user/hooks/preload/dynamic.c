// SPDX-License-Identifier: MIT
#include "hooks/preload/dynamic.h"

#include <string.h>

#define VERSION_HIDDEN 0x8000

#if __SIZEOF_POINTER__ == 8
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

/* The linker defines it, and only glibc's header declares it. */
#ifndef __GLIBC__
extern ElfW(Dyn) _DYNAMIC[];
#endif

static void dynamic_take(struct dynamic *dynamic, const ElfW(Dyn) * entry)
{
	/* glibc has added the base to the addresses, and musl has not. */
	uintptr_t value = entry->d_un.d_ptr;
	const void *address = (const void *)(value < dynamic->base ? value + dynamic->base : value);

	switch (entry->d_tag) {
	case DT_SYMTAB:
		dynamic->symbols = address;
		break;
	case DT_STRTAB:
		dynamic->strings = address;
		break;
	case DT_VERSYM:
		dynamic->versions = address;
		break;
	case DT_GNU_HASH:
		dynamic->gnu_hash = address;
		break;
	case DT_HASH:
		dynamic->hash = address;
		break;
	case DT_JMPREL:
		dynamic->relocations[RELOCATIONS_PLT].start = address;
		break;
	case DT_PLTRELSZ:
		dynamic->relocations[RELOCATIONS_PLT].size = value;
		break;
	case DT_PLTREL:
		dynamic->relocations[RELOCATIONS_PLT].step =
			value == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
		break;
	case DT_RELA:
		dynamic->relocations[RELOCATIONS_RELA].start = address;
		dynamic->relocations[RELOCATIONS_RELA].step = sizeof(ElfW(Rela));
		break;
	case DT_RELASZ:
		dynamic->relocations[RELOCATIONS_RELA].size = value;
		break;
	case DT_REL:
		dynamic->relocations[RELOCATIONS_REL].start = address;
		dynamic->relocations[RELOCATIONS_REL].step = sizeof(ElfW(Rel));
		break;
	case DT_RELSZ:
		dynamic->relocations[RELOCATIONS_REL].size = value;
		break;
	default:
		break;
	}
}

struct dynamic dynamic_read(const struct dl_phdr_info *info)
{
	struct dynamic dynamic = { .base = info->dlpi_addr };
	const ElfW(Dyn) *entry = NULL;

	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
	dynamic.is_own = entry == _DYNAMIC;
	for (; entry && entry->d_tag != DT_NULL; entry++)
		dynamic_take(&dynamic, entry);
	return dynamic;
}

uint32_t dynamic_hash(const char *name)
{
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	return hash;
}

static bool dynamic_defines(const struct dynamic *dynamic, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &dynamic->symbols[index];

	return symbol->st_shndx != SHN_UNDEF &&
	       !(dynamic->versions && dynamic->versions[index] & VERSION_HIDDEN) &&
	       !strcmp(dynamic->strings + symbol->st_name, name);
}

/* The table is four counts, a Bloom filter, the buckets, and a hash for each symbol. */
static uint32_t search_gnu(const struct dynamic *dynamic, const char *name, uint32_t hash)
{
	const uint32_t *table = dynamic->gnu_hash, bucket_count = table[0], first = table[1];
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(void *) / 4);

	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t stored = buckets[bucket_count + index - first];

		if ((stored ^ hash) <= 1 && dynamic_defines(dynamic, index, name))
			return index;
		if (stored & 1)
			break;
	}
	return 0;
}

/* The older table is two counts, the buckets, and for each symbol the next one in its bucket. */
static uint32_t search_sysv(const struct dynamic *dynamic, const char *name)
{
	const uint32_t bucket_count = dynamic->hash[0], *buckets = dynamic->hash + 2;
	uint32_t hash = 0, index;

	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (unsigned char)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = bucket_count ? buckets[hash % bucket_count] : 0;
	while (index && !dynamic_defines(dynamic, index, name))
		index = buckets[bucket_count + index];
	return index;
}

const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, const char *name, uint32_t hash)
{
	uint32_t index = 0;

	if (!dynamic->symbols || !dynamic->strings)
		return NULL;
	if (dynamic->gnu_hash)
		index = search_gnu(dynamic, name, hash);
	else if (dynamic->hash)
		index = search_sysv(dynamic, name);
	return index ? &dynamic->symbols[index] : NULL;
}

bool dynamic_next_slot(const struct dynamic *dynamic, struct dynamic_slot *slot)
{
	while (dynamic->symbols && dynamic->strings && slot->table < RELOCATION_TABLES) {
		const char *start = dynamic->relocations[slot->table].start;
		size_t step = dynamic->relocations[slot->table].step, index;
		/* A relocation with an addend begins like one without. */
		const ElfW(Rel) * relocation;

		if (!start || !step ||
		    slot->offset + step > dynamic->relocations[slot->table].size) {
			*slot = (struct dynamic_slot){ .table = slot->table + 1 };
			continue;
		}
		relocation = (const void *)(start + slot->offset);
		slot->offset += step;
		index = RELOCATION_SYMBOL(relocation->r_info);
		if (!index || relocation->r_offset % sizeof(void *))
			continue;
		slot->address = (void **)(dynamic->base + relocation->r_offset);
		slot->name = dynamic->strings + dynamic->symbols[index].st_name;
		slot->in_plt = slot->table == RELOCATIONS_PLT;
		return true;
	}
	return false;
}
