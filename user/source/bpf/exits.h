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
	uint64_t jumps[EXITS_MAX]; /* the file offsets of its jumps' targets outside itself */
	size_t jump_count;
	bool jumps_elsewhere; /* it also jumps to places that are not known */
};

/* If the function cannot be disassembled, it gets no exits, and the flag PROBE_ESCAPES. */
void exits_find(struct exits *exits, const struct symbols *symbols,
		const struct function *function);

/*
 * Like exits_find(), but with the exits of the code that the function jumps to. PROBE_ESCAPES is
 * then only set for a jump that cannot be followed. That code may have other callers, whose returns
 * will trap too.
 */
void exits_follow(struct exits *exits, const struct symbols *symbols,
		  const struct function *function);

/* Give back the disassembler's memory. */
void exits_unload_disassembler(void);

#endif
