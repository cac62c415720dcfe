/* SPDX-License-Identifier: MIT */
/* The names of the kernel's functions. */
#ifndef SOURCE_KERNEL_KALLSYMS_H
#define SOURCE_KERNEL_KALLSYMS_H

#include "base/error.h"

/* Zero it to start. /proc/kallsyms is slow to read, so its text is read once and kept. */
struct kallsyms {
	char *text;
};

/* Whether there is just one function of this name, which is FUNCTION or MODULE:FUNCTION. */
int kallsyms_check_function(struct kallsyms *symbols, const char *name, struct error *error);
void kallsyms_release(struct kallsyms *symbols);

#endif
