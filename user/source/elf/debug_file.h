/* SPDX-License-Identifier: MIT */
/*
 * Finds the separate file with the symbols and DWARF that were stripped from a binary. libdw reads
 * the build id and the debug link. libdwfl's own search is not used, since it cannot look under a
 * container's root, and may ask a debuginfod server on the network.
 */
#ifndef SOURCE_ELF_DEBUG_FILE_H
#define SOURCE_ELF_DEBUG_FILE_H

#include "source/elf/symbols.h"

/*
 * Look where debuggers do: by the build id under /usr/lib/debug, and then by the debug link, beside
 * @path. Both are tried under @root, and then under our own root. @root and @path may be NULL. A
 * file of another build is skipped. Gives 0 or -ENOENT.
 */
int debug_file_open(struct symbols *debug, const struct symbols *binary, const char *root,
		    const char *path);

#endif
