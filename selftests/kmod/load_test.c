// SPDX-License-Identifier: MIT
#include "reader.h"

#define CYCLES 100
#define KMEMLEAK "/sys/kernel/debug/kmemleak"

TEST(the_module_stays_while_it_is_open_mapped_or_used_by_a_driver)
{
	struct reader reader;

	driver_load("stagetrace_sim", "");
	EXPECT_EQ(-EWOULDBLOCK, module_unload("stagetrace"));
	reader = reader_start(LARGE_RINGS);
	ASSERT_EQ(0, module_unload("stagetrace_sim"));
	EXPECT_EQ(-EWOULDBLOCK, module_unload("stagetrace"));
	close(reader.fd);
	EXPECT_EQ(-EWOULDBLOCK, module_unload("stagetrace"));
	reader_consume(&reader);
	EXPECT_EQ(3, reader_total(&reader, STAGETRACE_EVENT_REMOVED));
	reader_close(&reader);
	EXPECT_EQ(0, module_unload("stagetrace"));
	EXPECT_EQ(-ENOENT, outcome(access(STAGETRACE_NODE, F_OK)));
}

TEST(the_simulator_refuses_jobs_that_cannot_fit_their_period)
{
	drivers_unload();
	EXPECT_EQ(-EINVAL, module_load("stagetrace_sim", "period_us=0"));
	EXPECT_EQ(-EINVAL, module_load("stagetrace_sim", "compute_us=20000"));
}

static void load_use_and_unload(void)
{
	struct reader reader;
	int counter;

	MUST(!module_load("stagetrace", "") && !module_load("stagetrace_sim", "devices=1"));
	reader = reader_start(SMALL_RINGS);
	counter = counter_start(STAGETRACE_COUNTER_DEVICE, 0);
	MUST(!module_unload("stagetrace_sim"));
	close(counter);
	reader_close(&reader);
	MUST(!module_unload("stagetrace"));
}

/* Live kmalloc objects and vmalloc areas, once deferred frees have had time to run. */
static long count_allocations(void)
{
	FILE *slabs, *areas;
	char line[512];
	long total = 0;

	write_text("/proc/sys/vm/drop_caches", "2");
	sleep_ms(300);
	slabs = fopen("/proc/slabinfo", "r");
	areas = fopen("/proc/vmallocinfo", "r");
	MUST(slabs && areas);
	while (fgets(line, sizeof(line), slabs))
		if (!strncmp(line, "kmalloc-", 8))
			total += strtol(strchr(line, ' '), NULL, 10);
	while (fgets(line, sizeof(line), areas))
		total += strstr(line, "pages=") != NULL;
	fclose(slabs);
	fclose(areas);
	return total;
}

/* It reports an object once that is five seconds old, and two scans have missed it. */
static bool kmemleak_is_silent(void)
{
	int fd = open(KMEMLEAK, O_RDONLY);
	char byte;

	sleep_ms(5500);
	MUST(!write_text(KMEMLEAK, "scan") && !write_text(KMEMLEAK, "scan"));
	return read(fd, &byte, 1) == 0;
}

FIXTURE(cycles){};
FIXTURE_SETUP(cycles)
{
	drivers_unload();
	MUST(!module_unload("stagetrace"));
}
FIXTURE_TEARDOWN(cycles)
{
}

/* A leak of even one object a cycle would add CYCLES. */
TEST_F_TIMEOUT(cycles, a_hundred_loads_and_unloads_leak_nothing, 2000)
{
	long before, growth;
	int tries = 10;

	for (int i = 0; i < 3; i++)
		load_use_and_unload();
	before = count_allocations();
	for (int i = 0; i < CYCLES; i++)
		load_use_and_unload();
	/* KASAN holds freed objects back, so there the count means nothing. */
	if (!access(KMEMLEAK, F_OK)) {
		EXPECT_TRUE(kmemleak_is_silent());
		return;
	}
	do
		growth = count_allocations() - before;
	while (growth >= CYCLES / 2 && --tries);
	EXPECT_LT(growth, CYCLES / 2);
}

TEST_HARNESS_MAIN
