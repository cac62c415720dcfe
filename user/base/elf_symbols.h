/* SPDX-License-Identifier: MIT */
/* The names in an ELF file of this machine's class, for builds that have no libelf. It is
 * untrusted. */
#ifndef BASE_ELF_SYMBOLS_H
#define BASE_ELF_SYMBOLS_H

#include <stdbool.h>

typedef void elf_symbol_visitor(void *context, const char *name, bool defined);

/* A name may come twice. Gives 0, -ENOMEM, or -ENOEXEC if it is no such file or is damaged. */
int elf_symbols_walk(int fd, elf_symbol_visitor *visit, void *context);

#endif
