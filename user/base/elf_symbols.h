/* SPDX-License-Identifier: MIT */
/*
 * The symbols' names in an untrusted ELF file of this machine's class. source/elf/symbols.h does
 * the same with libelf, but a build with BPF=0 and STACKS=0 has no libelf and still needs them.
 */
#ifndef BASE_ELF_SYMBOLS_H
#define BASE_ELF_SYMBOLS_H

#include <stdbool.h>

typedef void elf_symbol_visitor(void *context, const char *name, bool defined);

/* A name may come twice. Gives 0, -ENOMEM, or -ENOEXEC if it is no such file or is damaged. */
int elf_symbols_walk(int fd, elf_symbol_visitor *visit, void *context);

#endif
