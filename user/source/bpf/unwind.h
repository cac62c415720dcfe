/* SPDX-License-Identifier: MIT */
/* Where functions start and end, by a file's table for unwinding, which stripping leaves in. */
#ifndef SOURCE_BPF_UNWIND_H
#define SOURCE_BPF_UNWIND_H

#include "source/bpf/symbols.h"

/* The function, without a name, that has the code at @offset in the file. */
bool unwind_find(const struct symbols *symbols, uint64_t offset, struct function *function);

#endif
