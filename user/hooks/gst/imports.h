/* SPDX-License-Identifier: MIT */
/*
 * Redirects the calls that one shared library makes to a function of another. This is for the few
 * facts that GStreamer has no tracer hook for. It changes a pointer in the library's global offset
 * table, as the dynamic linker does, and no code.
 */
#ifndef HOOKS_GST_IMPORTS_H
#define HOOKS_GST_IMPORTS_H

#include <stdbool.h>

/*
 * Have the library that holds the code at @inside call @replacement in place of @name. Before any
 * such call, *@original is what it called so far. Gives whether it now does, so repeats are fine.
 */
bool imports_redirect(const void *inside, const char *name, void *replacement, void **original);

#endif
