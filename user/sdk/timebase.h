/* SPDX-License-Identifier: MIT */
/* A counter with a fixed rate, which every CPU agrees on. */
#ifndef SDK_TIMEBASE_H
#define SDK_TIMEBASE_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Whether the CPU's own counter can be the timebase. If not, CLOCK_MONOTONIC_RAW is used. */
bool stagetrace__timebase_is_counter(void);

uint64_t stagetrace__timebase_read(bool is_counter);

/* @origin is set to a STAGETRACE_ORIGIN_ value. */
uint64_t stagetrace__timebase_frequency(bool is_counter, uint32_t *origin);

#pragma GCC visibility pop

#endif
