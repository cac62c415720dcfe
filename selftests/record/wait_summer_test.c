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

#define THREADS 20000

/* Each thread begins a frame and waits once. With @ends, it then ends the frame. */
static struct counts threads_play(bool ends)
{
	struct counts counts = { 0 };
	struct names names = { 0 };
	struct wait_summer *summer = wait_summer_new(&names, (struct event_sink){ count, &counts });
	uint32_t stage = names_stage(&names, "pipeline", "work", "PROCESS", 0, DOMAIN_MEMORY);

	for (uint32_t id = 1; id <= THREADS; id++) {
		const struct event events[] = {
			{ .time = NS_PER_S, .stage = stage, .thread = id, .kind = EVENT_BEGIN },
			{ .time = NS_PER_S, .length = NS_PER_MS, .thread = id, .kind = EVENT_WAIT },
			{ .time = NS_PER_S, .stage = stage, .thread = id, .kind = EVENT_END },
		};

		wait_summer_write(summer, events, ends ? 3 : 2);
	}
	wait_summer_finish(summer);
	wait_summer_free(summer);
	names_release(&names);
	return counts;
}

TEST(threads_that_have_left_their_stages_make_room_for_new_ones)
{
	struct counts counts = threads_play(true);

	EXPECT_EQ(0, counts.lost);
	EXPECT_EQ(THREADS, counts.waits);
}

TEST(the_waits_of_more_threads_than_it_has_room_for_are_counted_as_lost)
{
	struct counts counts = threads_play(false);

	EXPECT_GT(counts.lost, 0);
	EXPECT_EQ(THREADS, counts.waits + counts.lost);
}

TEST_HARNESS_MAIN
