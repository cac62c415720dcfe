/* SPDX-License-Identifier: MIT */
/* The functions in an ELF file. */
#ifndef SOURCE_BPF_SYMBOLS_H
#define SOURCE_BPF_SYMBOLS_H

#include <libelf.h>
#include <stdint.h>

struct symbols {
	int fd;
	Elf *elf;
};

/* Gives -ENOEXEC if it is not a 64-bit ELF file. */
int symbols_open(struct symbols *symbols, const char *path);
void symbols_close(struct symbols *symbols);

/* The offset in the file of a function's first instruction, or -ENOENT. */
int64_t symbols_find(const struct symbols *symbols, const char *name);

#endif
