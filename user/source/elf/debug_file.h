/* SPDX-License-Identifier: MIT */
/* The separate file that has the symbols and the DWARF which were stripped from a binary. */
#ifndef SOURCE_ELF_DEBUG_FILE_H
#define SOURCE_ELF_DEBUG_FILE_H

#include "source/elf/symbols.h"

/*
 * Look where debuggers do: by the build id under /usr/lib/debug, and then by the debug link, beside
 * @path. Both are tried under @root, and then under ours. Those two may be NULL. A file of another
 * build is passed over. Gives 0 or -ENOENT.
 */
int debug_file_open(struct symbols *debug, const struct symbols *binary, const char *root,
		    const char *path);

#endif
