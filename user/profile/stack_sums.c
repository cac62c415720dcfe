// SPDX-License-Identifier: MIT
#include "profile/stack_sums.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

void stack_sums_release(struct stack_sums *sums)
{
	free(sums->times);
	table_release(&sums->places);
}

int stack_sums_add(struct stack_sums *sums, size_t *made, struct stack_time time)
{
	uintptr_t place = (uintptr_t)table_get(&sums->places, time.stack);

	if (!place && *made >= STACK_SUMS_MAX) {
		time.stack = STACK_EMPTY;
		place = (uintptr_t)table_get(&sums->places, time.stack);
	}
	if (place) {
		call_time_add(&sums->times[place - 1].time, time.time, 1);
		return 0;
	}
	if (array_reserve(sums->times, sums->capacity, sums->count + 1) ||
	    table_put(&sums->places, time.stack, (void *)(sums->count + 1)))
		return -ENOMEM;
	sums->times[sums->count++] = time;
	++*made;
	return 0;
}

int stack_sums_merge(struct stack_sums *into, size_t *made, const struct stack_sums *from,
		     double factor)
{
	int err = 0;

	for (size_t i = 0; i < from->count && !err; i++) {
		struct stack_time time = { from->times[i].stack };

		call_time_add(&time.time, from->times[i].time, factor);
		err = stack_sums_add(into, made, time);
	}
	return err;
}
