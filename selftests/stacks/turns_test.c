// SPDX-License-Identifier: MIT
/* Who works for whom, from made-up looks at a stage's thread, its worker and a third thread. */
#include "base/table.h"
#include "kselftest_harness.h"
#include "source/stacks/turns.h"

enum {
	OWNER,
	WORKER,
	THIRD
};

/*
 * The third thread is busy in @percent of the looks, at random. Gives how often it was taken for a
 * worker.
 */
static int looks_run(struct turns *turns, unsigned int percent)
{
	uint64_t random = percent;
	int mistakes = 0;

	for (int look = 0; look < 5000; look++) {
		uint32_t waiting;

		random = hash_mix(random, look);
		waiting = 1 << (random % 10 < 7 ? OWNER : WORKER) | (random / 10 % 100 >= percent)
									    << THIRD;
		turns_note(turns, 7, waiting);
		mistakes += !(waiting & 1 << THIRD) && turns_find_owner(turns, THIRD, waiting) >= 0;
	}
	return mistakes;
}

TEST(a_worker_is_found_and_a_thread_with_work_of_its_own_never_is)
{
	for (unsigned int percent = 0; percent <= 100; percent += 10) {
		struct turns turns = { 0 };

		EXPECT_EQ(0, looks_run(&turns, percent));
		EXPECT_EQ(OWNER, turns_find_owner(&turns, WORKER, 1 << OWNER | 1 << THIRD));
	}
}

TEST(a_new_thread_inherits_nothing_from_the_one_that_had_its_place)
{
	struct turns turns = { 0 };

	looks_run(&turns, 50);
	turns_forget(&turns, WORKER);
	EXPECT_EQ(-1, turns_find_owner(&turns, WORKER, 1 << OWNER));
}

TEST_HARNESS_MAIN
