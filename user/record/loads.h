/* SPDX-License-Identifier: MIT */
/* The load-phase frames that have ended, which every later slice and flight dump repeats. */
#ifndef RECORD_LOADS_H
#define RECORD_LOADS_H

#include "profile/profile.h"

#define LOADS_MAX 256

/* A zeroed struct is an empty list. */
struct loads {
	struct event spans[LOADS_MAX]; /* oldest first, and marked EVENT_CARRIED */
	size_t count;
};

/* Remember @frame, which must belong to a load-phase stage. */
void loads_see(struct loads *loads, const struct visit *frame);

#endif
