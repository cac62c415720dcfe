// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "model/clock.h"

static struct clock_map map;

static int64_t convert(int64_t ticks)
{
	int64_t time;

	return clock_map_convert(&map, ticks, &time) ? time : -1;
}

TEST(each_stretch_has_its_own_rate)
{
	clock_map_add(&map, (struct clock_sample){ 1000, 5000 });
	clock_map_add(&map, (struct clock_sample){ 2000, 7000 });
	clock_map_add(&map, (struct clock_sample){ 3000, 7500 });
	EXPECT_EQ(4000, convert(500));
	EXPECT_EQ(6000, convert(1500));
	EXPECT_EQ(7000, convert(2000));
	EXPECT_EQ(7250, convert(2500));
}

TEST(a_stamp_keeps_its_time_as_samples_are_added)
{
	int64_t before = 0;

	srandom(1);
	clock_map_add(&map, (struct clock_sample){ 0, 0 });
	for (int64_t i = 1; i < 1000; i++) {
		clock_map_add(&map,
			      (struct clock_sample){ i * 2600000, i * 1000000 + random() % 50 });
		ASSERT_TRUE(i == 1 || before == convert((i - 1) * 2600000 - 1300000));
		before = convert(i * 2600000 - 1300000);
		ASSERT_LE(llabs(before - (i * 1000000 - 500000)), 50);
	}
}

TEST(a_stamp_slightly_ahead_is_now_and_one_far_off_is_refused)
{
	EXPECT_EQ(-1, convert(0));
	clock_map_add(&map, (struct clock_sample){ 0, 1000 });
	clock_map_add(&map, (struct clock_sample){ 1000, 2000 });
	EXPECT_EQ(2000, convert(1100));
	EXPECT_EQ(-1, convert(1000000000));
	EXPECT_EQ(-1, convert(INT64_MAX));
	EXPECT_EQ(-1, convert(INT64_MIN));
}

TEST(a_counter_that_restarts_is_followed)
{
	clock_map_add(&map, (struct clock_sample){ 8000, 1000 });
	clock_map_add(&map, (struct clock_sample){ 9000, 2000 });
	clock_map_add(&map, (struct clock_sample){ 100, 3000 });
	clock_map_add(&map, (struct clock_sample){ 1100, 4000 });
	EXPECT_EQ(2950, convert(50));
	EXPECT_EQ(3500, convert(600));
}

TEST_HARNESS_MAIN
