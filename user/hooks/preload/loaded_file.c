// SPDX-License-Identifier: MIT
#include "hooks/preload/loaded_file.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

static int file_visit(struct dl_phdr_info *info, size_t size, void *context)
{
	uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
	struct loaded_file *file = context;
	bool sealed = false;

	file->start = UINTPTR_MAX;
	file->end = 0;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		uintptr_t start = info->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;

		/* The loader rounds both ends down. */
		if (part->p_type == PT_GNU_RELRO)
			sealed = file->address >= (start & page_mask) &&
				 file->address < (end & page_mask);
		if (part->p_type != PT_LOAD)
			continue;
		file->start = MIN(file->start, start);
		file->end = MAX(file->end, end);
		if (file->address >= start && file->address < end)
			file->protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
					   (part->p_flags & PF_X ? PROT_EXEC : 0);
	}
	if (sealed)
		file->protection = PROT_READ;
	file->path = info->dlpi_name;
	if (!file->address)
		return !file->index--;
	if (file->address >= file->start && file->address < file->end)
		return true;
	file->index++;
	return false;
}

bool loaded_file_at(struct loaded_file *file, const void *address)
{
	*file = (struct loaded_file){ .address = (uintptr_t)address };
	return address && dl_iterate_phdr(file_visit, file);
}

void *loaded_file_open(const struct loaded_file *file)
{
	return *file->path ? dlopen(file->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *loaded_handle_find(void *handle, const char *name)
{
	void *function = handle ? dlsym(handle, name) : NULL;
	struct loaded_file own;

	if (function && loaded_file_at(&own, loaded_handle_find) &&
	    (uintptr_t)function >= own.start && (uintptr_t)function < own.end)
		return NULL;
	return function;
}

void *loaded_file_find(const struct loaded_file *file, const char *name)
{
	void *handle = loaded_file_open(file), *function = loaded_handle_find(handle, name);

	if (handle)
		dlclose(handle);
	return function;
}

void *loaded_files_find(const char *name, size_t first)
{
	void *function = NULL;

	for (size_t i = first; !function; i++) {
		struct loaded_file file = { .index = i };

		if (!dl_iterate_phdr(file_visit, &file))
			break;
		function = loaded_file_find(&file, name);
	}
	return function;
}

int loaded_file_protection(const void *address)
{
	struct loaded_file file;

	return loaded_file_at(&file, address) ? file.protection : PROT_READ | PROT_WRITE;
}
