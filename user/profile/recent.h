/* SPDX-License-Identifier: MIT */
/*
 * The profile of the last few seconds. A profile cannot forget, so a few are started in turn, and
 * the oldest is the one to show. It covers from @length to one and a half times that.
 */
#ifndef PROFILE_RECENT_H
#define PROFILE_RECENT_H

#include "profile/profile.h"

#define RECENT_PROFILES 3

/* To initialize, set @names and @length and zero the rest. */
struct recent {
	const struct names *names;
	int64_t length;
	struct {
		struct profile *profile; /* or NULL */
		int64_t from;
	} turns[RECENT_PROFILES]; /* oldest first */
};

/* Fails like profile_write(). */
int recent_write(struct recent *recent, const struct event *events, size_t count);

/*
 * Start the next profile if it is due. All events up to @now must have been written, both here and
 * to @whole, the profile of the whole recording. The new profile copies its open frames from
 * @whole.
 */
int recent_advance(struct recent *recent, const struct profile *whole, int64_t now);

/* The profile to show, and the time @from which it counts. NULL before recent_advance(). */
const struct profile *recent_profile(const struct recent *recent, int64_t *from);

void recent_release(struct recent *recent);

#endif
