/* SPDX-License-Identifier: MIT */
/*
 * Finds the loaded ELF file, the program or a library, that holds an address or defines a function.
 * All of these functions take the loader's lock.
 */
#ifndef HOOKS_PRELOAD_LOADED_FILE_H
#define HOOKS_PRELOAD_LOADED_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_file {
	uintptr_t address; /* the address to search for; or zero, to search by @index */
	size_t index; /* in the order of loading */
	uintptr_t start, end;
	const char *path;
	int protection; /* at @address, as for mprotect() */
};

/* False if @address is in none. */
bool loaded_file_at(struct loaded_file *file, const void *address);

/* A handle, which keeps it loaded. NULL for the program itself. */
void *loaded_file_open(const struct loaded_file *file);

/* The function @name in @handle or what it depends on, unless that is a hook; or NULL. */
void *loaded_handle_find(void *handle, const char *name);
void *loaded_file_find(const struct loaded_file *file, const char *name);

/*
 * The same in any file that was loaded after this library. A file may rely on what the plugin that
 * brought it in has linked, so the search goes back from @caller's file before it goes forward.
 */
void *loaded_files_find(const char *name, const void *caller);

/* Stores @function in @slot. If its page is read-only, it is made writable for a moment. */
void loaded_file_write(void **slot, void *function);

#endif
