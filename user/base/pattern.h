/* SPDX-License-Identifier: MIT */
/* Matches names against the lists of names and shell patterns that users give in options. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include <stdbool.h>

/*
 * Whether @name matches @patterns, a list of names or shell patterns such as "decode,infer*". The
 * whole list is also tried as one pattern, since a name may contain a comma.
 */
bool pattern_matches(const char *patterns, const char *name);

/* The same for a stage: its @process, its @module, which may be NULL, or module/process. */
bool pattern_matches_stage(const char *patterns, const char *module, const char *process);

#endif
