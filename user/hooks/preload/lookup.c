// SPDX-License-Identifier: MIT
#include "hooks/preload/lookup.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

#define VERSION_HIDDEN 0x8000

/* The linker defines it, and only glibc's header declares it. */
#ifndef __GLIBC__
extern ElfW(Dyn) _DYNAMIC[];
#endif

/* One object's dynamic symbols. */
struct object {
	uintptr_t base;
	const ElfW(Sym) * symbols;
	const char *strings;
	const uint16_t *versions;
	const uint32_t *gnu_hash, *hash;
};

struct search {
	const char *name;
	bool searching; /* false while skipping the objects that were loaded before this library */
	struct symbol found;
};

static const ElfW(Dyn) * dynamic_find(const struct dl_phdr_info *info)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
	return NULL;
}

static struct object object_read(uintptr_t base, const ElfW(Dyn) * entry)
{
	struct object object = { .base = base };

	for (; entry && entry->d_tag != DT_NULL; entry++) {
		/* glibc has added the base to these, and musl has not. */
		uintptr_t at = entry->d_un.d_ptr;
		const void *address = (const void *)(at < base ? at + base : at);

		if (entry->d_tag == DT_SYMTAB)
			object.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			object.strings = address;
		else if (entry->d_tag == DT_VERSYM)
			object.versions = address;
		else if (entry->d_tag == DT_GNU_HASH)
			object.gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			object.hash = address;
	}
	return object;
}

static bool object_defines(const struct object *object, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &object->symbols[index];

	return symbol->st_shndx != SHN_UNDEF &&
	       !(object->versions && object->versions[index] & VERSION_HIDDEN) &&
	       !strcmp(object->strings + symbol->st_name, name);
}

/* The table is four counts, a Bloom filter, the buckets, and a hash for each symbol. */
static uint32_t object_search_gnu(const struct object *object, const char *name)
{
	const uint32_t *table = object->gnu_hash, bucket_count = table[0], first = table[1];
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(void *) / 4);
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t stored = buckets[bucket_count + index - first];

		if ((stored ^ hash) <= 1 && object_defines(object, index, name))
			return index;
		if (stored & 1)
			break;
	}
	return 0;
}

static uint32_t object_search(const struct object *object, const char *name)
{
	if (object->gnu_hash)
		return object_search_gnu(object, name);
	/* The second word of the older table is the number of symbols. */
	for (uint32_t index = 1; object->hash && index < object->hash[1]; index++)
		if (object_defines(object, index, name))
			return index;
	return 0;
}

static int search_visit(struct dl_phdr_info *info, size_t size, void *context)
{
	const ElfW(Dyn) *dynamic = dynamic_find(info);
	struct search *search = context;
	struct object object;
	uint32_t index;

	if (!search->searching || dynamic == _DYNAMIC) {
		search->searching |= dynamic == _DYNAMIC;
		return 0;
	}
	object = object_read(info->dlpi_addr, dynamic);
	if (!object.symbols || !object.strings)
		return 0;
	index = object_search(&object, search->name);
	/* The value of an indirect function is its resolver. */
	if (!index || ELF32_ST_TYPE(object.symbols[index].st_info) == STT_GNU_IFUNC)
		return 0;
	search->found = (struct symbol){ (void *)(object.base + object.symbols[index].st_value),
					 object.symbols[index].st_size };
	return 1;
}

struct symbol lookup_symbol(const char *name, bool anywhere)
{
	struct search search = { .name = name, .searching = anywhere };

	dl_iterate_phdr(search_visit, &search);
	return search.found;
}
