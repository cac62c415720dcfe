// SPDX-License-Identifier: MIT
/* Each thread's events arrive in order, so the sort is a merge of the runs that are there. */
#include "record/merge.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define BATCH_SIZE 512

int merge_write(void *context, const struct event *events, size_t count)
{
	struct merge *merge = context;

	if (array_reserve(merge->items, merge->capacity, merge->count + count))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		merge->items[merge->count++] = (struct merge_item){ events[i].time, events[i] };
	return 0;
}

static inline bool item_precedes(const struct merge_item *a, const struct merge_item *b)
{
	return a->due != b->due ? a->due < b->due : a->event.time < b->event.time;
}

static size_t run_end(const struct merge_item *items, size_t from, size_t count)
{
	while (++from < count && !item_precedes(&items[from], &items[from - 1]))
		;
	return from;
}

/* Join the runs [from, middle) and [middle, to), from the back, so that only their overlap moves.
 */
static int runs_join(struct merge *merge, size_t from, size_t middle, size_t to)
{
	struct merge_item *items = merge->items;
	size_t right;

	if (from == middle)
		return 0;
	while (to > middle && !item_precedes(&items[to - 1], &items[middle - 1]))
		to--;
	right = to - middle;
	if (!right)
		return 0;
	if (array_reserve(merge->spare, merge->spare_capacity, right))
		return -ENOMEM;
	memcpy(merge->spare, &items[middle], right * sizeof(*items));
	while (right) {
		if (middle > from && item_precedes(&merge->spare[right - 1], &items[middle - 1]))
			items[--to] = items[--middle];
		else
			items[--to] = merge->spare[--right];
	}
	return 0;
}

/* Runs are joined like the digits of a binary counter, which makes it n log(runs). */
static int merge_sort(struct merge *merge)
{
	size_t starts[8 * sizeof(size_t) + 1], depth = 0, runs = 0, end = merge->sorted;
	int result = 0;

	while (!result && end < merge->count) {
		starts[depth++] = end;
		end = run_end(merge->items, end, merge->count);
		runs++;
		for (size_t carry = runs; !result && depth > 1 && !(carry & 1);
		     carry >>= 1, depth--)
			result = runs_join(merge, starts[depth - 2], starts[depth - 1], end);
	}
	for (; !result && depth; depth--)
		result = runs_join(merge, depth > 1 ? starts[depth - 2] : merge->first,
				   starts[depth - 1], end);
	merge->sorted = merge->count;
	return result;
}

int merge_flush(struct merge *merge, int64_t now, int64_t limit, const struct event_sink *sink)
{
	struct merge_item *items = merge->items;
	struct event batch[BATCH_SIZE];
	size_t count = BATCH_SIZE;
	int result;

	for (size_t i = merge->sorted; i < merge->count; i++)
		items[i].due = MIN(items[i].due, now);
	result = merge_sort(merge);

	while (!result && count == BATCH_SIZE) {
		for (count = 0;
		     count < BATCH_SIZE && merge_held(merge) && items[merge->first].due <= limit;)
			batch[count++] = items[merge->first++].event;
		if (count)
			result = sink->write(sink->context, batch, count);
	}

	if (merge->first > merge_held(merge)) {
		memmove(items, &items[merge->first], merge_held(merge) * sizeof(*items));
		merge->sorted = merge->count = merge_held(merge);
		merge->first = 0;
	}
	return result;
}

void merge_release(struct merge *merge)
{
	free(merge->items);
	free(merge->spare);
	*merge = (struct merge){ 0 };
}
