// SPDX-License-Identifier: MIT
/* The limits of the step that sums up waits. What it sums is tested in analysis/. */
#include "base/util.h"
#include "interpret/wait_summer.h"
#include "kselftest_harness.h"

struct counts {
	int64_t waits, lost;
};

static int count(void *context, const struct event *events, size_t length)
{
	struct counts *counts = context;

	for (const struct event *event = events; event < events + length; event++) {
		counts->waits += event->kind == EVENT_WAIT;
		if (event->kind == EVENT_GAP && event->domain == DOMAIN_WAITS &&
		    event->gap_cause == GAP_LIMIT)
			counts->lost += event->lost;
	}
	return 0;
}

TEST(the_waits_of_more_threads_than_it_has_room_for_are_counted_as_lost)
{
	const uint32_t threads = 9000;
	struct counts counts = { 0 };
	struct names names = { 0 };
	struct wait_summer *summer = wait_summer_new(&names, (struct event_sink){ count, &counts });
	struct event wait = { .time = NS_PER_S, .length = NS_PER_MS, .kind = EVENT_WAIT };

	for (wait.thread = 1; wait.thread <= threads; wait.thread++)
		ASSERT_EQ(0, wait_summer_write(summer, &wait, 1));
	ASSERT_EQ(0, wait_summer_finish(summer));
	EXPECT_GT(counts.lost, 0);
	EXPECT_EQ(threads, counts.waits + counts.lost);
	wait_summer_free(summer);
}

TEST_HARNESS_MAIN
