// SPDX-License-Identifier: MIT
/* Reading a table of waits whose writers are preempted or killed in the middle of a record. */
#include <stdlib.h>

#include "base/util.h"
#include "kselftest_harness.h"
#include "source/waits/table_reader.h"

FIXTURE(waits)
{
	struct table_reader reader;
	unsigned int seen;
};

FIXTURE_SETUP(waits)
{
	self->reader = (struct table_reader){ .table = calloc(1, sizeof(struct wait_table)) };
	ASSERT_NE(NULL, self->reader.table);
}

FIXTURE_TEARDOWN(waits)
{
	free(self->reader.table);
}

static uint32_t record_begin(struct table_reader *reader)
{
	return reader->table->head++;
}

static void record_finish(struct table_reader *reader, uint32_t place)
{
	reader->table->records[place % WAIT_RECORDS] =
		(struct wait_record){ .number = place + 1, .thread = 1, .end = 2, .length = 1 };
}

static void records_write(struct table_reader *reader, unsigned int count)
{
	while (count--)
		record_finish(reader, record_begin(reader));
}

static void count(void *context, const struct wait_record *record)
{
	++*(unsigned int *)context;
}

TEST_F(waits, a_preempted_writer_loses_nothing_however_quickly_the_passes_come)
{
	uint32_t first = record_begin(&self->reader), second = record_begin(&self->reader);

	records_write(&self->reader, 5);
	for (int pass = 0; pass < 3; pass++)
		table_reader_drain(&self->reader, false, count, &self->seen);
	record_finish(&self->reader, first);
	table_reader_drain(&self->reader, false, count, &self->seen);
	EXPECT_EQ(1, self->seen);
	record_finish(&self->reader, second);
	table_reader_drain(&self->reader, false, count, &self->seen);
	EXPECT_EQ(7, self->seen);
	EXPECT_EQ(0, self->reader.lost);
}

TEST_F(waits, a_record_that_stays_unfinished_is_counted_as_lost)
{
	record_begin(&self->reader);
	records_write(&self->reader, 5);
	table_reader_drain(&self->reader, false, count, &self->seen);
	self->reader.stuck_since -= 2 * NS_PER_S;
	table_reader_drain(&self->reader, false, count, &self->seen);
	EXPECT_EQ(5, self->seen);
	EXPECT_EQ(1, self->reader.lost);
}

TEST_F(waits, an_unfinished_record_is_given_up_before_the_ring_overflows)
{
	record_begin(&self->reader);
	records_write(&self->reader, WAIT_RECORDS / 2);
	table_reader_drain(&self->reader, false, count, &self->seen);
	EXPECT_EQ(WAIT_RECORDS / 2, self->seen);
	EXPECT_EQ(1, self->reader.lost);
}

TEST_F(waits, the_last_pass_reads_past_the_record_of_a_killed_writer)
{
	record_begin(&self->reader);
	records_write(&self->reader, 5);
	table_reader_drain(&self->reader, true, count, &self->seen);
	EXPECT_EQ(5, self->seen);
	EXPECT_EQ(0, self->reader.lost);
}

TEST_HARNESS_MAIN
