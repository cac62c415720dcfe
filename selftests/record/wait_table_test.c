// SPDX-License-Identifier: MIT
/* Reading a table of waits whose writers are preempted or killed in the middle of a record. */
#include "base/util.h"
#include "kselftest_harness.h"
#include "source/waits/table_reader.h"

/* Each test runs in a process of its own. */
static struct wait_table table;
static struct table_reader reader = { .table = &table };
static unsigned int seen;

static uint32_t record_begin(void)
{
	return table.head++;
}

static void record_finish(uint32_t place)
{
	table.records[place % WAIT_RECORDS] =
		(struct wait_record){ .number = place + 1, .thread = 1, .end = 2, .length = 1 };
}

static void records_write(unsigned int count)
{
	while (count--)
		record_finish(record_begin());
}

static void count(void *context, const struct wait_record *record)
{
	++*(unsigned int *)context;
}

TEST(a_preempted_writer_loses_nothing_however_quickly_the_passes_come)
{
	uint32_t first = record_begin(), second = record_begin();

	records_write(5);
	for (int pass = 0; pass < 3; pass++)
		table_reader_drain(&reader, false, count, &seen);
	record_finish(first);
	table_reader_drain(&reader, false, count, &seen);
	EXPECT_EQ(1, seen);
	record_finish(second);
	table_reader_drain(&reader, false, count, &seen);
	EXPECT_EQ(7, seen);
	EXPECT_EQ(0, reader.lost);
}

TEST(a_record_that_stays_unfinished_is_counted_as_lost)
{
	record_begin();
	records_write(5);
	table_reader_drain(&reader, false, count, &seen);
	reader.stuck_since -= 2 * NS_PER_S;
	table_reader_drain(&reader, false, count, &seen);
	EXPECT_EQ(5, seen);
	EXPECT_EQ(1, reader.lost);
}

TEST(an_unfinished_record_is_given_up_before_the_ring_overflows)
{
	record_begin();
	records_write(WAIT_RECORDS / 2);
	table_reader_drain(&reader, false, count, &seen);
	EXPECT_EQ(WAIT_RECORDS / 2, seen);
	EXPECT_EQ(1, reader.lost);
}

TEST(the_last_pass_reads_past_the_record_of_a_killed_writer)
{
	record_begin();
	records_write(5);
	table_reader_drain(&reader, true, count, &seen);
	EXPECT_EQ(5, seen);
	EXPECT_EQ(0, reader.lost);
}

TEST_HARNESS_MAIN
