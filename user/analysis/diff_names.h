/* SPDX-License-Identifier: MIT */
/* Hashes of the names in another producer's trace, without the parts that differ between runs. */
#ifndef ANALYSIS_DIFF_NAMES_H
#define ANALYSIS_DIFF_NAMES_H

#include <stdint.h>

/* For a process, which is named by its pid alone, as in "4711", or as in "python (pid 4711)". */
uint64_t hash_without_pid(uint64_t hash, const char *name);

/* For a span, such as "<built-in method randn of type object at 0x7f24e09b7200>". */
uint64_t hash_without_addresses(uint64_t hash, const char *name);

#endif
