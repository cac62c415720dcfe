/* SPDX-License-Identifier: MIT */
/* The names of the kernel's functions. */
#ifndef SOURCE_KERNEL_KALLSYMS_H
#define SOURCE_KERNEL_KALLSYMS_H

#include "base/error.h"

/* All zeroes is the start. The kernel is slow to print them, so that is done once. */
struct kallsyms {
	char *text;
};

/* Whether there is just one function of this name, which is FUNCTION or MODULE:FUNCTION. */
int kallsyms_check_function(struct kallsyms *symbols, const char *name, struct error *error);
void kallsyms_release(struct kallsyms *symbols);

#endif
