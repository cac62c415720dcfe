// SPDX-License-Identifier: MIT
#include "profile/stack_periods.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/util.h"

/* At first a period lasts 2^24 ns, which is 17 ms. */
#define FIRST_SHIFT 24
#define MAX_PERIODS 256
/* A stage's periods may have this many sums, and this many more for each of its stacks. */
#define SPARE_SUMS 2048
#define SUMS_FOR_STACK 8
/* Fewer may never become one, since the period before time zero is not joined to the next. */
#define LEAST_PERIODS 3

struct period {
	int64_t number;
	uint64_t samples;
	struct stack_sums sums;
};

static int64_t periods_number(const struct stack_periods *periods, int64_t time)
{
	return time >> (FIRST_SHIFT + periods->doublings);
}

static struct period *periods_get(struct stack_periods *periods, int64_t number)
{
	struct period *period = table_get_or_add(&periods->periods, number, sizeof(*period));

	if (period)
		period->number = number;
	return period;
}

void stack_periods_release(struct stack_periods *periods)
{
	struct period *period;

	table_for_each(&periods->periods, period)
		stack_sums_release(&period->sums);
	table_free_all(&periods->periods);
}

static int periods_double(struct stack_periods *periods, size_t *made)
{
	struct stack_periods longer = { .doublings = periods->doublings + 1 };
	const struct period *period;

	table_for_each(&periods->periods, period) {
		struct period *joined = periods_get(&longer, period->number >> 1);

		if (!joined || stack_sums_merge(&joined->sums, &longer.sums, &period->sums, 1)) {
			stack_periods_release(&longer);
			return -ENOMEM;
		}
		joined->samples += period->samples;
	}
	*made -= periods->sums - longer.sums;
	stack_periods_release(periods);
	*periods = longer;
	return 0;
}

static bool periods_are_full(const struct stack_periods *periods, size_t made, size_t stack_count)
{
	return periods->periods.count >= LEAST_PERIODS &&
	       (periods->periods.count >= MAX_PERIODS || made >= STACK_SUMS_MAX ||
		periods->sums >= SPARE_SUMS + SUMS_FOR_STACK * stack_count);
}

int stack_periods_add(struct stack_periods *periods, size_t *made, int64_t at,
		      struct stack_time time, size_t stack_count)
{
	struct period *period;
	size_t before;

	while (periods_are_full(periods, *made, stack_count))
		if (periods_double(periods, made))
			return -ENOMEM;
	before = *made;
	period = periods_get(periods, periods_number(periods, at));
	if (!period || stack_sums_add(&period->sums, made, time))
		return -ENOMEM;
	period->samples++;
	periods->sums += *made - before;
	return 0;
}

int stack_periods_excerpt(const struct stack_periods *periods, const struct stacks *stacks,
			  struct window window, struct stack_excerpt *excerpt)
{
	int64_t first = periods_number(periods, window.from);
	int64_t last = periods_number(periods, window.to);
	struct stack_sums sums = { 0 };
	const struct period *period;
	int err = 0;

	*excerpt = (struct stack_excerpt){ 0 };
	if (last - first >= 2) {
		first++;
		last--;
	} else {
		excerpt->widened_to =
			ldexp((double)(last - first + 1), FIRST_SHIFT + (int)periods->doublings);
	}
	table_for_each(&periods->periods, period) {
		if (err || period->number < first || period->number > last)
			continue;
		excerpt->samples += period->samples;
		err = stack_sums_merge(&sums, &(size_t){ 0 }, &period->sums, 1);
	}
	err = err ?: call_tree_build(&excerpt->tree, stacks, sums.times, sums.count);
	stack_sums_release(&sums);
	return err;
}
