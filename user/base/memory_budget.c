// SPDX-License-Identifier: MIT
#include "base/memory_budget.h"

#include <math.h>

#include "base/util.h"

#define SMALLEST_RING (64 << 10)

int64_t memory_budget_take_ring(struct memory_budget *budget, int64_t wanted, double most)
{
	int64_t room, size = SMALLEST_RING;

	if (!budget)
		return wanted;
	room = llround(most * ((double)memory_budget_share(budget, BUDGET_RINGS) -
			       (double)budget->in_rings));
	while (2 * size <= room)
		size *= 2;
	size = wanted <= room ? wanted : MIN(size, wanted);
	budget->ring_was_cut |= size < wanted;
	budget->in_rings += size;
	return size;
}

void memory_budget_return_ring(struct memory_budget *budget, int64_t size)
{
	if (budget)
		budget->in_rings -= size;
}
