/* SPDX-License-Identifier: MIT */
/*
 * The return instructions of a function. Probes on them leave the stack alone, where a return probe
 * would replace the return address and so break the unwinding of a C++ exception or a Go stack.
 */
#ifndef SOURCE_BPF_EXITS_H
#define SOURCE_BPF_EXITS_H

#include "source/elf/symbols.h"

/* More than this would be slow to attach, and the function is then timed at its callers. */
#define EXITS_MAX 32

struct exits {
	uint64_t offsets[EXITS_MAX]; /* in the file */
	size_t count;
	uint32_t flags; /* PROBE_ESCAPES and PROBE_LOOPS */
	uint64_t jumps[EXITS_MAX]; /* where in the file it jumps to, outside itself */
	size_t jump_count;
	bool jumps_elsewhere; /* and to places that are not known */
};

/* A function that cannot be made sense of has no exits, and escapes. */
void exits_find(struct exits *exits, const struct symbols *symbols,
		const struct function *function);

/*
 * The same, with the exits of the code that it jumps to. It then escapes only by a jump that cannot
 * be followed. That code may have other callers, whose returns trap too.
 */
void exits_follow(struct exits *exits, const struct symbols *symbols,
		  const struct function *function);

/* Give back the disassembler's memory. */
void exits_rest(void);

#endif
