/* SPDX-License-Identifier: MIT */
/* The names of NVTX's ranges and domains. Each is kept once, and lasts. */
#ifndef HOOKS_PRELOAD_RUNTIMES_RANGE_NAMES_H
#define HOOKS_PRELOAD_RUNTIMES_RANGE_NAMES_H

#include <stdbool.h>
#include <wchar.h>

#pragma GCC visibility push(hidden)

/*
 * Never NULL. A range's name often has a frame's number in it, and a row for each would be of no
 * use, so with @fold such a number becomes '#'. Past a limit, all new names are one.
 */
const char *range_name(const char *text, bool fold);
const char *range_name_wide(const wchar_t *text, bool fold);

#pragma GCC visibility pop

#endif
