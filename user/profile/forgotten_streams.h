/* SPDX-License-Identifier: MIT */
/*
 * Forgetting closed streams to free memory. In each stage, their counts are added to one shared
 * row. row_limit.h decides when.
 */
#ifndef PROFILE_FORGOTTEN_STREAMS_H
#define PROFILE_FORGOTTEN_STREAMS_H

#include "profile/state.h"

/* Take a batch of EVENT_FORGET. Fails like profile_write(). */
int forgotten_streams_take(struct profile *profile, const struct event *events, size_t count);

#endif
