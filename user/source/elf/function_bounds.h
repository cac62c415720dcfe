/* SPDX-License-Identifier: MIT */
/* Where functions start and end, by a file's table for unwinding, which stripping leaves in. */
#ifndef SOURCE_ELF_FUNCTION_BOUNDS_H
#define SOURCE_ELF_FUNCTION_BOUNDS_H

#include "source/elf/symbols.h"

/* The function, without a name, that has the code at @offset in the file. */
bool function_bounds_find(const struct symbols *symbols, uint64_t offset,
			  struct function *function);

#endif
