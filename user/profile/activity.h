/* SPDX-License-Identifier: MIT */
/* Functions that fill and read the log of what each thread did: see activity_log.h. */
#ifndef PROFILE_ACTIVITY_H
#define PROFILE_ACTIVITY_H

#include "profile/activity_log.h"

struct profile;

/* Take an EVENT_WAIT or an EVENT_USAGE of the window. Gives 0 or -ENOMEM. */
int activity_take(struct profile *profile, const struct event *event);

/* Mark the slices that overlap a time in which events were lost. */
void activity_mark_gap(struct activity_log *log, int64_t from, int64_t to);

/*
 * A copy of @slice's items by thread, stage and kind, for the caller to free. NULL without memory.
 */
struct activity *slice_items(const struct slice *slice, size_t *count);

void activity_release(struct activity_log *log);

#endif
