/* SPDX-License-Identifier: MIT */
/* The rows of closed streams, added to one row of each stage to make room: see row_limit.h. */
#ifndef PROFILE_FORGOTTEN_STREAMS_H
#define PROFILE_FORGOTTEN_STREAMS_H

#include "profile/state.h"

/* Take a batch of EVENT_FORGET. Fails like profile_write(). */
int inheritance_take(struct profile *profile, const struct event *events, size_t count);

#endif
