/* SPDX-License-Identifier: MIT */
/*
 * Where functions start and end, by .eh_frame, which stripping leaves in. libdw gives only the
 * range of addresses over which one rule holds, and not that of the whole function.
 */
#ifndef SOURCE_ELF_FUNCTION_BOUNDS_H
#define SOURCE_ELF_FUNCTION_BOUNDS_H

#include "source/elf/symbols.h"

/* Find the function that contains the code at @offset in the file. It gets no name. */
bool function_bounds_find(const struct symbols *symbols, uint64_t offset,
			  struct function *function);

#endif
