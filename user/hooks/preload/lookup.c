// SPDX-License-Identifier: MIT
#include "hooks/preload/lookup.h"

#include "hooks/preload/dynamic.h"

struct search {
	const char *name;
	bool searching; /* false while skipping the objects that were loaded before this library */
	struct symbol found;
};

static int search_visit(struct dl_phdr_info *info, size_t size, void *context)
{
	const struct dynamic dynamic = dynamic_read(info);
	struct search *search = context;
	const ElfW(Sym) * symbol;

	if (!search->searching || dynamic.is_own) {
		search->searching |= dynamic.is_own;
		return 0;
	}
	symbol = dynamic_find(&dynamic, search->name, dynamic_hash(search->name));
	/* The value of an indirect function is its resolver. */
	if (!symbol || ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return 0;
	search->found =
		(struct symbol){ (void *)(dynamic.base + symbol->st_value), symbol->st_size };
	return 1;
}

struct symbol lookup_symbol(const char *name, bool anywhere)
{
	struct search search = { .name = name, .searching = anywhere };

	dl_iterate_phdr(search_visit, &search);
	return search.found;
}
