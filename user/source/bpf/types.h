/* SPDX-License-Identifier: MIT */
/* The types of a function's arguments and of the fields behind them, from a file's DWARF. */
#ifndef SOURCE_BPF_TYPES_H
#define SOURCE_BPF_TYPES_H

#include "interpret/probe/spec.h"
#include "source/elf/symbols.h"

/* The debug information of one file. Zero it to start: it is read on first use. */
struct types {
	bool tried;
	struct Dwarf *dwarf;
	struct symbols separate; /* its debug file */
	bool has_separate;
};

/*
 * Give @value the size and sign of the type that it reads, unless it already has them or DWARF does
 * not tell.
 */
void types_complete(struct types *types, const struct symbols *symbols,
		    const struct function *function, struct probe_value *value);

void types_release(struct types *types);

#endif
