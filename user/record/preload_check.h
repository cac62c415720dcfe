/* SPDX-License-Identifier: MIT */
/* Checks which programs can load the preloaded library. One that cannot would fail to start. */
#ifndef RECORD_PRELOAD_CHECK_H
#define RECORD_PRELOAD_CHECK_H

#include "base/program.h"

#define PRELOAD_NEEDS "needs glibc 2.31 or later: build stagetrace for this system"

/*
 * Fill @abi with what a program needs in order to load @library. False if no program on this system
 * can.
 */
bool preload_check(const char *library, struct program_abi *abi);

#endif
