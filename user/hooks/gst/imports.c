// SPDX-License-Identifier: MIT
#include "hooks/gst/imports.h"

#include <dlfcn.h>
#include <glib.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __SIZEOF_POINTER__ == 8
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

struct library {
	uintptr_t inside;
	uintptr_t base;
	const char *path;
	const ElfW(Dyn) * dynamic;
	uintptr_t sealed_from, sealed_to; /* the pages that the linker has made read-only */
};

/* Two threads must not change the protection of one page at the same time. */
G_LOCK_DEFINE_STATIC(sealing);

static uintptr_t page_of(uintptr_t address)
{
	return address & ~((uintptr_t)getpagesize() - 1);
}

static int library_match(struct dl_phdr_info *info, size_t size, void *context)
{
	struct library *wanted = context;
	struct library library = { wanted->inside, info->dlpi_addr, info->dlpi_name, NULL, 0, 0 };
	bool found = false;

	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum;
	     at++) {
		uintptr_t start = library.base + at->p_vaddr;

		if (at->p_type == PT_LOAD) {
			found |= library.inside - start < at->p_memsz;
		} else if (at->p_type == PT_DYNAMIC) {
			library.dynamic = (const void *)start;
		} else if (at->p_type == PT_GNU_RELRO) {
			library.sealed_from = page_of(start);
			library.sealed_to = page_of(start + at->p_memsz);
		}
	}
	if (found)
		*wanted = library;
	return found;
}

static uintptr_t library_value(const struct library *library, long tag)
{
	for (const ElfW(Dyn) *at = library->dynamic; at->d_tag != DT_NULL; at++)
		if (at->d_tag == tag)
			return at->d_un.d_val;
	return 0;
}

/* glibc has added the base to these addresses, and musl has not. */
static const char *library_table(const struct library *library, long tag)
{
	uintptr_t value = library_value(library, tag);

	return (const char *)(value && value < library->base ? value + library->base : value);
}

/* A relocation with an addend begins like one without. */
static void **find_in(const struct library *library, long tag, long size_tag, bool addends,
		      const char *name)
{
	const ElfW(Sym) *symbols = (const void *)library_table(library, DT_SYMTAB);
	const char *names = library_table(library, DT_STRTAB), *table = library_table(library, tag);
	size_t size = library_value(library, size_tag);
	size_t step = addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));

	for (size_t at = 0; table && at + step <= size; at += step) {
		const ElfW(Rel) *relocation = (const void *)(table + at);
		const ElfW(Sym) *symbol = &symbols[RELOCATION_SYMBOL(relocation->r_info)];

		if (symbol->st_shndx == SHN_UNDEF && !strcmp(names + symbol->st_name, name))
			return (void **)(library->base + relocation->r_offset);
	}
	return NULL;
}

/* A library that was built with -fno-plt has the slot among its data's relocations. */
static void **library_slot(const struct library *library, const char *name)
{
	return find_in(library, DT_JMPREL, DT_PLTRELSZ, library_value(library, DT_PLTREL) == DT_RELA, name) ?:
		       find_in(library, DT_RELA, DT_RELASZ, true, name) ?:
		       find_in(library, DT_REL, DT_RELSZ, false, name);
}

/*
 * Look up the real function. The slot's value will not do: it may still point to the lazy resolver,
 * which would overwrite our redirection.
 */
static void *library_resolve(const struct library *library, const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name), *handle;

	if (function)
		return function;
	handle = dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD);
	if (!handle)
		return NULL;
	function = dlsym(handle, name);
	dlclose(handle);
	return function;
}

static bool slot_write(const struct library *library, void **slot, void *value)
{
	uintptr_t page = page_of((uintptr_t)slot);
	bool sealed = page >= library->sealed_from && page < library->sealed_to, writable;

	G_LOCK(sealing);
	writable = !sealed || !mprotect((void *)page, getpagesize(), PROT_READ | PROT_WRITE);
	if (writable)
		__atomic_store_n(slot, value, __ATOMIC_SEQ_CST);
	if (writable && sealed)
		mprotect((void *)page, getpagesize(), PROT_READ);
	G_UNLOCK(sealing);
	return writable;
}

bool imports_redirect(const void *inside, const char *name, void *replacement, void **original)
{
	struct library library = { .inside = (uintptr_t)inside };
	void **slot, *function;

	if (!dl_iterate_phdr(library_match, &library) || !library.dynamic)
		return false;
	slot = library_slot(&library, name);
	if (!slot || __atomic_load_n(slot, __ATOMIC_RELAXED) == replacement)
		return slot;
	function = library_resolve(&library, name);
	if (!function)
		return false;
	__atomic_store_n(original, function, __ATOMIC_SEQ_CST);
	return slot_write(&library, slot, replacement);
}
