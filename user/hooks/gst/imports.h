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
 * Make the library that contains the address @inside call @replacement in place of @name. The real
 * function is stored in *@original before the first such call. Returns whether the redirection is
 * in place. Calling this again does no harm.
 */
bool imports_redirect(const void *inside, const char *name, void *replacement, void **original);

#endif
