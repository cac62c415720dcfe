// SPDX-License-Identifier: MIT
#include "profile/recent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/peek.h"

#define MAX_CARRIED 32768
#define NEWEST (RECENT_PROFILES - 1)

int recent_write(struct recent *recent, const struct event *events, size_t count)
{
	int result = 0;

	for (size_t i = 0; !result && i < RECENT_PROFILES; i++)
		if (recent->turns[i].profile)
			result = profile_write(recent->turns[i].profile, events, count);
	return result;
}

int recent_advance(struct recent *recent, const struct profile *whole, int64_t now)
{
	struct profile *profile;
	struct event *open;
	int result = -ENOMEM;

	if (recent->turns[NEWEST].profile &&
	    now - recent->turns[NEWEST].from < recent->length / NEWEST)
		return 0;
	profile =
		profile_new_live(recent->names, (struct window){ now, INT64_MAX }, HISTORY_RECENT);
	open = malloc(MAX_CARRIED * sizeof(*open));
	if (profile && open)
		result = profile_write(profile, open, peek_expected(whole, open, MAX_CARRIED));
	if (!result)
		result = profile_write(profile, open, peek_open_frames(whole, open, MAX_CARRIED));
	free(open);
	profile_free(recent->turns[0].profile);
	memmove(recent->turns, recent->turns + 1, NEWEST * sizeof(*recent->turns));
	recent->turns[NEWEST].profile = profile;
	recent->turns[NEWEST].from = now;
	return result;
}

const struct profile *recent_profile(const struct recent *recent, int64_t *from)
{
	for (size_t i = 0; i < RECENT_PROFILES; i++) {
		*from = recent->turns[i].from;
		if (recent->turns[i].profile)
			return recent->turns[i].profile;
	}
	return NULL;
}

void recent_release(struct recent *recent)
{
	for (size_t i = 0; i < RECENT_PROFILES; i++)
		profile_free(recent->turns[i].profile);
}
