/* SPDX-License-Identifier: MIT */
/*
 * The file that exec would run. The preloaded library uses this in the child of a vfork(), so
 * nothing here allocates or takes a lock.
 */
#ifndef BASE_PROGRAM_H
#define BASE_PROGRAM_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* What two programs must have in common for one library to load into both. */
struct program_abi {
	uint8_t elf_class;
	uint16_t machine;
	uint64_t loader_device, loader_inode; /* zero in a static program */
};

/* Look for @name as execvp() does. Gives 0, -ENOENT or -EACCES. */
int program_find(const char *name, char path[PATH_MAX]);

/* Of the running program. */
struct program_abi program_own_abi(void);

/*
 * Whether @path, or the interpreter of that script, is known to be of another architecture than
 * @abi or to have another loader, and so another C library.
 */
bool program_is_foreign(const char *path, const struct program_abi *abi);

#endif
