// SPDX-License-Identifier: MIT
#include "reader.h"

TEST(events_from_nmis_on_an_idle_cpu_all_arrive)
{
	struct emitter emitter = { 0, "nmi 100 1" };
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	reader = reader_start(LARGE_RINGS);
	reader_follow(&reader, &emitter, 1);
	EXPECT_EQ(100, reader_delivered(&reader));
	EXPECT_EQ(0, reader_lost(&reader));
	reader_close(&reader);
}

/* The rings hold every event, so a loss can only be an NMI that met a writer. */
TEST(an_nmi_that_interrupts_a_writer_is_counted_and_tears_nothing)
{
	int64_t collisions = 0, deadline = now() + 20 * NS_PER_S;

	driver_load("stagetrace_exerciser", "");
	while (collisions < 3 && now() < deadline) {
		struct emitter emitters[] = { { 1, "task 60000" }, { 0, "nmi 300 1" } };
		struct reader reader = reader_start(LARGE_RINGS);

		reader_follow(&reader, emitters, ARRAY_SIZE(emitters));
		EXPECT_EQ(60300, reader_delivered(&reader) + reader_lost(&reader));
		EXPECT_LE(reader_lost(&reader), 300);
		EXPECT_EQ(0, reader_torn(&reader));
		collisions += reader_lost(&reader);
		reader_close(&reader);
	}
	/* A host with one free core may never run both of the guest's CPUs at once. */
	if (!collisions)
		SKIP(return, "no NMI met a writer");
}

TEST_HARNESS_MAIN
