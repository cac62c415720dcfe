// SPDX-License-Identifier: MIT
#include "base/list.h"

#include <stdlib.h>
#include <string.h>

#include "kselftest_harness.h"

#define ITEMS 8

struct item {
	bool listed;
	struct list_link link;
};

/* An array is the model. */
TEST(a_list_keeps_its_order_both_ways_through_insertions_and_removals)
{
	struct item items[ITEMS] = { 0 }, *model[ITEMS] = { 0 }, *item;
	struct list list = { 0 };
	unsigned int seed = 1;
	size_t count = 0, at;

	for (int step = 0; step < 2000; step++) {
		item = &items[rand_r(&seed) % ITEMS];
		if (item->listed) {
			for (at = 0; model[at] != item;)
				at++;
			memmove(model + at, model + at + 1, (--count - at) * sizeof(void *));
			list_remove(&list, &item->link);
		} else {
			at = rand_r(&seed) % (count + 1);
			if (at == count)
				list_append(&list, &item->link);
			else if (!at)
				list_prepend(&list, &item->link);
			else
				list_insert(&list, &model[at - 1]->link, &item->link);
			memmove(model + at + 1, model + at, (count++ - at) * sizeof(void *));
			model[at] = item;
		}
		item->listed = !item->listed;

		ASSERT_EQ(list_is_empty(&list), !count);
		at = 0;
		list_for_each(&list, item, link)
			ASSERT_EQ(item, model[at++]);
		ASSERT_EQ(at, count);
		for (item = list_last(&list, struct item, link); item;
		     item = list_previous(item, link))
			ASSERT_EQ(item, model[--at]);
		ASSERT_EQ(at, 0);
	}
}

TEST_HARNESS_MAIN
