// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "record/merge.h"

#define MOST 20000

/* Each event's key is its place in the order of writing. */
static struct event written[MOST], passed[MOST];
static size_t written_count, passed_count;

static int collect(void *unused, const struct event *events, size_t count)
{
	memcpy(&passed[passed_count], events, count * sizeof(*events));
	passed_count += count;
	return 0;
}

static const struct event_sink sink = { collect, NULL };

static void add(struct merge *merge, int64_t time)
{
	written[written_count] = (struct event){ .time = time, .key = (int64_t)written_count };
	if (merge_write(merge, &written[written_count++], 1))
		abort();
}

static int event_compare(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return a->time != b->time ? (int)(a->time - b->time) : (int)(a->key - b->key);
}

TEST(any_mix_of_runs_comes_out_as_a_stable_sort_would_give_it)
{
	for (unsigned int seed = 1; seed <= 100; seed++) {
		struct merge merge = { 0 };

		srandom(seed);
		written_count = passed_count = 0;
		for (int64_t now = 100; now < 1000; now += 50) {
			for (long runs = random() % 40; runs; runs--)
				for (int64_t time = now - random() % 100;
				     time <= now && random() % 12; time += random() % 4)
					add(&merge, time);
			ASSERT_EQ(0, merge_flush(&merge, now, now - 100, &sink));
			ASSERT_TRUE(!passed_count || passed[passed_count - 1].time <= now - 100);
		}
		ASSERT_EQ(0, merge_flush(&merge, 1000, INT64_MAX, &sink));
		qsort(written, written_count, sizeof(written[0]), event_compare);
		ASSERT_EQ(written_count, passed_count);
		ASSERT_EQ(0, memcmp(written, passed, written_count * sizeof(written[0])));
		merge_release(&merge);
	}
}

TEST(an_event_that_comes_too_late_is_kept)
{
	struct merge merge = { 0 };

	add(&merge, 50);
	add(&merge, 90);
	merge_flush(&merge, 100, 60, &sink);
	add(&merge, 10);
	merge_flush(&merge, 110, 70, &sink);
	ASSERT_EQ(2, passed_count);
	EXPECT_EQ(10, passed[1].time);
	EXPECT_EQ(1, merge_held(&merge));
	merge_release(&merge);
}

TEST(the_future_waits_no_longer_than_the_present_and_keeps_its_time)
{
	struct merge merge = { 0 };

	add(&merge, 9000);
	add(&merge, 5000);
	add(&merge, 95);
	merge_flush(&merge, 100, 90, &sink);
	EXPECT_EQ(0, passed_count);
	merge_flush(&merge, 110, 100, &sink);
	ASSERT_EQ(3, passed_count);
	EXPECT_EQ(95, passed[0].time);
	EXPECT_EQ(5000, passed[1].time);
	EXPECT_EQ(9000, passed[2].time);
	merge_release(&merge);
}

TEST_HARNESS_MAIN
