// SPDX-License-Identifier: MIT
#include "hooks/preload/loaded_file.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "hooks/preload/pid_lock.h"
#include "sdk/layout.h"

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

static bool file_at_index(struct loaded_file *file, size_t index)
{
	*file = (struct loaded_file){ .index = index };
	return dl_iterate_phdr(file_visit, file);
}

void *loaded_files_find(const char *name, const void *caller)
{
	size_t own = 0, start = 0;
	struct loaded_file file;
	void *function = NULL;

	if (loaded_file_at(&file, loaded_files_find))
		own = file.index;
	if (loaded_file_at(&file, caller))
		start = file.index;
	for (size_t i = start; !function && i > own && file_at_index(&file, i); i--)
		function = loaded_file_find(&file, name);
	for (size_t i = MAX(start, own) + 1; !function && file_at_index(&file, i); i++)
		function = loaded_file_find(&file, name);
	return function;
}

/* The lock keeps another thread from protecting the page again in between. */
void loaded_file_write(void **slot, void *function)
{
	static pid_t holder;
	size_t page_size = getpagesize();
	void *page = (void *)((uintptr_t)slot - (uintptr_t)slot % page_size);
	struct loaded_file file;
	int protection = loaded_file_at(&file, slot) ? file.protection : PROT_WRITE;

	if (protection & PROT_WRITE) {
		store_release(slot, function);
		return;
	}
	pid_lock(&holder);
	if (!mprotect(page, page_size, protection | PROT_WRITE)) {
		store_release(slot, function);
		mprotect(page, page_size, protection);
	}
	pid_unlock(&holder);
}
