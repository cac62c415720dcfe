/* SPDX-License-Identifier: MIT */
/* Which programs can take the preloaded library. One that cannot would fail to start. */
#ifndef RECORD_PRELOAD_CHECK_H
#define RECORD_PRELOAD_CHECK_H

#include "base/program.h"

#define PRELOAD_NEEDS "needs glibc 2.31 or later: build stagetrace for this system"

/* What a program must be like to load @library. False if no program on this system can. */
bool preload_check(const char *library, struct program_abi *abi);

#endif
