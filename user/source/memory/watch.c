// SPDX-License-Identifier: MIT
#include "source/memory/watch.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

#define FIRST_PERIOD (20 * NS_PER_MS)
#define LAST_PERIOD (2 * NS_PER_S)

struct watch *watches_add(struct watches *watches, pid_t pid, bool is_child, int64_t since)
{
	size_t place = 0;

	while (place < watches->count && watches->list[place].pid)
		place++;
	if (array_reserve(watches->list, watches->capacity, place + 1))
		return NULL;
	watches->count += place == watches->count;
	watches->list[place] = (struct watch){ pid, is_child, since, FIRST_PERIOD, 0 };
	return &watches->list[place];
}

bool watches_renew(struct watches *watches, pid_t pid, int64_t since)
{
	bool found = false;

	for (struct watch *watch = watches->list; watch < watches->list + watches->count; watch++) {
		if (watch->pid != pid)
			continue;
		*watch = (struct watch){ pid, watch->is_child, since, FIRST_PERIOD, 0, true };
		found = true;
	}
	return found;
}

void watches_hurry(struct watches *watches)
{
	for (size_t i = 0; i < watches->count; i++) {
		watches->list[i].due = 0;
		watches->list[i].may_have_mapped = true;
	}
}

bool watch_is_due(struct watch *watch, int64_t now, int64_t settled_at)
{
	if (!watch->is_child || !watch->due || watch->since < settled_at)
		return now >= watch->due;
	if (now < watch->since + LAST_PERIOD)
		return false;
	watch->period = LAST_PERIOD;
	return true;
}

void watch_postpone(struct watch *watch, int64_t time)
{
	watch->since = time;
	watch->due = time + watch->period;
	watch->period = MIN(2 * watch->period, LAST_PERIOD);
}

bool watch_is_new(const struct watch *watch)
{
	return watch->period < LAST_PERIOD;
}

void watches_release(struct watches *watches)
{
	free(watches->list);
}
