/* SPDX-License-Identifier: MIT */
/* USDT probes: the notes that <sys/sdt.h> leaves in a file. */
#ifndef SOURCE_BPF_USDT_H
#define SOURCE_BPF_USDT_H

#include "source/elf/symbols.h"

struct usdt {
	const char *provider, *name;
	const char *arguments; /* assembler operands, such as "8@%rdi -4@-20(%rbp)" */
	uint64_t offset; /* in the file */
	uint64_t semaphore; /* likewise, or zero */
};

/* Until @visit gives something other than zero. One name may have several sites. */
int usdt_walk(const struct symbols *symbols, int (*visit)(void *context, const struct usdt *usdt),
	      void *context);

unsigned int usdt_argument_count(const struct usdt *usdt);

#endif
