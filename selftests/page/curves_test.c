// SPDX-License-Identifier: MIT
/* From made-up visits to the buckets that the page's charts are drawn from. */
#include <math.h>
#include <stdlib.h>

#include "kselftest_harness.h"
#include "profile/curves.h"

#define START (1000 * NS_PER_S)

static void see(struct curves *curves, uint32_t stage, uint32_t stream, int64_t end,
		int64_t latency)
{
	curves_see(curves, &(struct visit){ .fate = FRAME_COMPLETED,
					    .timed = true,
					    .begin = end - latency,
					    .end = end,
					    .stage = stage,
					    .stream = stream });
}

static struct curve_bucket total_of(const struct curves *curves, const struct curve *curve)
{
	struct curve_bucket total = { 0 };

	for (size_t i = 0; i < curves->length; i++)
		total = curve_bucket_join(total, curve->buckets[i]);
	return total;
}

static const struct curve_bucket *bucket_at(const struct curves *curves, uint32_t stage,
					    int64_t time)
{
	return &curves_of(curves, stage)
			->curve->buckets[(time - curves->origin - 1) / curves->width];
}

/* Their frames come at the same moments, which a count of the stage's own ends would show as
 * bursts. */
TEST(steady_streams_give_their_stage_a_flat_rate_in_buckets_of_any_width)
{
	srand(19);
	for (int round = 0; round < 20; round++) {
		int64_t period = NS_PER_MS + rand() % (200 * NS_PER_MS),
			end = START + (50 + rand() % 900) * period + rand() % period;
		struct window extent = { START, end };
		uint32_t streams = 1 + rand() % 4;
		struct curves curves;

		/* Every other one does not know its end, as with a pipe. */
		curves_init(&curves, WINDOW_ALL,
			    round % 2 ? extent : (struct window){ START, START },
			    CURVES_MAX_BUCKETS);
		for (int64_t time = START + 1 + rand() % period; time <= end; time += period)
			for (uint32_t stream = 0; stream < streams; stream++)
				see(&curves, 0, stream, time, 1);
		curves_finish(&curves, extent);
		for (int64_t time = START + curves.width; time <= end; time += curves.width)
			ASSERT_GT(1e-6,
				  fabs(bucket_at(&curves, 0, time)->flow * period / curves.width -
				       streams));
		curves_release(&curves);
	}
}

TEST(each_stream_has_its_own_frames_though_it_was_alone_at_first)
{
	struct window extent = { START, START + NS_PER_S };
	struct curves curves;

	curves_init(&curves, WINDOW_ALL, extent, CURVES_MAX_BUCKETS);
	for (int i = 1; i <= 100; i++)
		see(&curves, 0, i > 70, START + 10 * NS_PER_MS * i, i > 70 ? 500 : 200);
	curves_finish(&curves, extent);
	EXPECT_EQ(100, total_of(&curves, curves_of(&curves, 0)->curve).timed);
	EXPECT_EQ(70, total_of(&curves, curves_find(&curves, 0, 0)).timed);
	EXPECT_EQ(200, total_of(&curves, curves_find(&curves, 0, 0)).maximum);
	EXPECT_EQ(30, total_of(&curves, curves_find(&curves, 0, 1)).timed);
	EXPECT_EQ(NULL, curves_find(&curves, 0, 2));
	curves_release(&curves);
}

TEST(a_frame_keeps_its_time_when_the_start_moves_back_or_many_stages_share_the_memory)
{
	struct window extent = { START, START + 10 * NS_PER_S };
	struct curves curves;

	curves_init(&curves, WINDOW_ALL, extent, CURVES_MAX_BUCKETS);
	see(&curves, 0, 0, START + 9 * NS_PER_S, 111);
	see(&curves, 0, 0, START - 7 * NS_PER_S, 222);
	for (uint32_t stage = 1; stage < 3000; stage++)
		see(&curves, stage, 0, START + stage * NS_PER_MS, stage);
	extent.from -= 8 * NS_PER_S;
	curves_finish(&curves, extent);
	EXPECT_GT(CURVES_MAX_BUCKETS, curves.length);
	EXPECT_EQ(111, bucket_at(&curves, 0, START + 9 * NS_PER_S)->maximum);
	EXPECT_EQ(222, bucket_at(&curves, 0, START - 7 * NS_PER_S)->maximum);
	for (uint32_t stage = 1; stage < 3000; stage++)
		ASSERT_EQ(stage, bucket_at(&curves, stage, START + stage * NS_PER_MS)->maximum);
	curves_release(&curves);
}

TEST(any_number_of_gaps_takes_bounded_memory_and_keeps_the_count_of_lost_events)
{
	struct window extent = { START, START + 100 * NS_PER_S };
	struct curves curves;
	uint64_t lost = 0;

	curves_init(&curves, WINDOW_ALL, extent, CURVES_MAX_BUCKETS);
	for (int64_t time = START; time < extent.to; time += 10 * NS_PER_MS)
		curves_take(&curves,
			    &(struct event){ .time = time,
					     .until = time + 1,
					     .lost = 3,
					     .domain = DOMAIN_MEMORY,
					     .kind = EVENT_GAP },
			    1);
	curves_finish(&curves, extent);
	for (size_t i = 0; i < curves.gap_count; i++)
		lost += curves.gaps[i].lost;
	EXPECT_EQ(30000, lost);
	EXPECT_GE(256, curves.gap_count);
	curves_release(&curves);
}

TEST_HARNESS_MAIN
