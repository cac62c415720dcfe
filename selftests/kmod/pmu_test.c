// SPDX-License-Identifier: MIT
/* For the guests with a PMU. QEMU's counts one cycle a nanosecond, even while the CPU is idle. */
#include <linux/perf_event.h>

#include <stagetrace.h>

#include "cgroup.h"

static int64_t thread_time(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int perf_open(bool pinned, int pid, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = pinned,
	};
	int fd = syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, 0);

	MUST(fd >= 0);
	return fd;
}

static int64_t perf_read(int fd)
{
	int64_t cycles;

	MUST(read(fd, &cycles, sizeof(cycles)) == sizeof(cycles));
	return cycles;
}

TEST(the_frequency_is_measured)
{
	drivers_unload();
	EXPECT_BETWEEN(counter_hz(counter_start(STAGETRACE_COUNTER_TASK, 0)), 0.8e9, 1.2e9);
	EXPECT_BETWEEN(counter_hz(counter_start(STAGETRACE_COUNTER_CPU, 1)), 0.8e9, 1.2e9);
}

/* The first line of cpu.stat is "usage_usec N". */
static int64_t cgroup_time(void)
{
	FILE *file = fopen(CGROUP "cpu.stat", "r");
	char line[64];

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoll(strchr(line, ' '), NULL, 10) * NS_PER_US;
}

TEST(the_caller_pays_for_measuring_the_frequency_and_keeps_its_cpus)
{
	int fds[2];

	drivers_unload();
	fds[0] = counter_start(STAGETRACE_COUNTER_TASK, 0);
	fds[1] = counter_start(STAGETRACE_COUNTER_CPU, 1);
	cgroup_enter();
	ASSERT_EQ(0, move_to_cpu(0));
	for (int kind = 0; kind < 2; kind++) {
		int64_t before = cgroup_time();

		for (int i = 0; i < 20; i++)
			ASSERT_GT(counter_hz(fds[kind]), 0);
		EXPECT_GT(cgroup_time() - before, 20 * 3 * NS_PER_MS);
	}
	EXPECT_EQ(0, sched_getcpu());
}

/* In a guest with the feature "clusters", each CPU has a PMU of its own, as big and little do. */
TEST(a_thread_that_sleeps_and_changes_cpu_counts_only_its_work)
{
	int64_t worked, cycles;
	int fd;

	drivers_unload();
	ASSERT_EQ(0, move_to_cpu(0));
	fd = counter_start(STAGETRACE_COUNTER_TASK, 0);
	worked = thread_time();
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_RESET));
	spin_ms(100);
	sleep_ms(400);
	ASSERT_EQ(0, move_to_cpu(1));
	spin_ms(100);
	cycles = counter_read(fd);
	worked = thread_time() - worked;
	EXPECT_BETWEEN(cycles, 150 * NS_PER_MS, worked * 1.25);
}

TEST(perf_and_the_module_count_side_by_side)
{
	int64_t perf_outer, perf_inner, cycles;
	int perf, fd;

	drivers_unload();
	ASSERT_EQ(0, move_to_cpu(0));
	perf = perf_open(false, 0, 0);
	fd = counter_start(STAGETRACE_COUNTER_TASK, 0);
	perf_outer = perf_read(perf);
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_RESET));
	perf_inner = perf_read(perf);
	spin_ms(200);
	perf_inner = perf_read(perf) - perf_inner;
	cycles = counter_read(fd);
	perf_outer = perf_read(perf) - perf_outer;
	EXPECT_GT(perf_inner, 150 * NS_PER_MS);
	EXPECT_BETWEEN(cycles, perf_inner * 0.9, perf_outer * 1.1);

	close(fd);
	spin_ms(50);
	EXPECT_GT(perf_read(perf), perf_outer + 25 * NS_PER_MS);
}

TEST(a_pmu_that_others_have_filled_is_an_error_and_not_a_zero)
{
	int fd;

	drivers_unload();
	ASSERT_EQ(0, move_to_cpu(0));
	for (int i = 0; i < 40; i++)
		perf_open(true, -1, 0);
	fd = counter_open(STAGETRACE_COUNTER_TASK, 0, 0);
	ASSERT_GE(fd, 0);
	EXPECT_EQ(-EBUSY, outcome(ioctl(fd, STAGETRACE_IOC_COUNTER_ENABLE)));
	EXPECT_EQ(-EBUSY, counter_read(fd));
}

TEST(a_counter_that_lost_its_place_says_so_and_counts_again_once_there_is_room)
{
	int others[40], fd;

	drivers_unload();
	ASSERT_EQ(0, move_to_cpu(0));
	fd = counter_start(STAGETRACE_COUNTER_TASK, 0);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = perf_open(true, -1, 0);
	EXPECT_EQ(-EBUSY, counter_read(fd));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		close(others[i]);
	EXPECT_EQ(-ENODATA, counter_read(fd));
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_RESET));
	spin_ms(50);
	EXPECT_GT(counter_read(fd), 35 * NS_PER_MS);
}

TEST(a_cpus_counter_keeps_its_value_while_offline_and_then_counts_on)
{
	int64_t began = now(), before, offline;
	int fd, other;

	drivers_unload();
	other = counter_start(STAGETRACE_COUNTER_CPU, 0);
	fd = counter_start(STAGETRACE_COUNTER_CPU, 1);
	ASSERT_EQ(0, move_to_cpu(1));
	spin_ms(100);
	before = counter_read(fd);
	EXPECT_GT(before, 75 * NS_PER_MS);

	set_cpu1_online(false);
	offline = counter_read(fd);
	EXPECT_GE(offline, before);
	sleep_ms(50);
	EXPECT_EQ(offline, counter_read(fd));
	EXPECT_EQ(-ENODEV, counter_open(STAGETRACE_COUNTER_CPU, 1, 0));
	set_cpu1_online(true);

	ASSERT_EQ(0, move_to_cpu(1));
	spin_ms(100);
	EXPECT_BETWEEN(counter_read(fd), offline + 75 * NS_PER_MS, now() - began);
	EXPECT_BETWEEN(counter_read(other), 1, now() - began);
}

static void *cycle_cpu1(void *unused)
{
	for (int i = 0; i < 5; i++) {
		set_cpu1_online(false);
		set_cpu1_online(true);
	}
	return NULL;
}

TEST(counters_open_close_and_only_rise_during_hotplug)
{
	int64_t last[2] = {};
	pthread_t thread;
	int fds[2];

	drivers_unload();
	fds[0] = counter_start(STAGETRACE_COUNTER_CPU, 1);
	fds[1] = counter_start(STAGETRACE_COUNTER_TASK, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, cycle_cpu1, NULL));
	for (int i = 0; pthread_tryjoin_np(thread, NULL); i = !i) {
		int passing = counter_open(STAGETRACE_COUNTER_CPU, 1, 0);
		int64_t cycles = counter_read(fds[i]);

		EXPECT_GE(cycles, last[i]);
		last[i] = cycles;
		if (passing != -ENODEV)
			EXPECT_EQ(0, close(passing));
		move_to_cpu(i);
	}
}

TEST(a_user_who_is_given_the_node_can_count_their_own_user_mode_cycles)
{
	struct stagetrace_counter_open request = { STAGETRACE_COUNTER_TASK,
						   STAGETRACE_COUNTER_USER_ONLY };
	int fd;

	drivers_unload();
	fd = node_open();
	become_nobody();
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_OPEN, &request));
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_ENABLE));
	spin_ms(100);
	EXPECT_BETWEEN(counter_read(fd), 10 * NS_PER_MS, thread_time() * 1.25);
}

/* Gives the count or a negative errno. */
static int64_t library_count_spin(const char *name, int ms)
{
	stagetrace_cycles_t *counter;
	int status = stagetrace_cycles_open(&counter, name);
	uint64_t cycles = 0;

	status = status ?: stagetrace_cycles_enable(counter, 1);
	spin_ms(ms);
	status = status ?: stagetrace_cycles_read(counter, &cycles);
	stagetrace_cycles_close(counter);
	return status ?: (int64_t)cycles;
}

TEST(the_library_counts_beside_perf_on_every_cpu_before_and_after_hotplug)
{
	drivers_unload();
	for (int round = 0; round < 4; round++) {
		int perf = perf_open(false, 0, round % 2);
		int64_t outer, cycles;

		ASSERT_EQ(0, move_to_cpu(round % 2));
		outer = perf_read(perf);
		cycles = library_count_spin("task", 50);
		EXPECT_BETWEEN(cycles, 35 * NS_PER_MS, (perf_read(perf) - outer) * 1.1);
		EXPECT_GT(library_count_spin(round % 2 ? "cpu1" : "cpu0", 50), 35 * NS_PER_MS);
		set_cpu1_online(false);
		set_cpu1_online(true);
	}
}

/* With a PMU for each CPU, one event is opened and read a moment after the other. */
TEST(the_library_counts_a_thread_that_changes_cpu_just_after_the_counter_is_opened)
{
	for (int round = 0; round < 20; round++) {
		stagetrace_cycles_t *counter;
		uint64_t cycles;

		ASSERT_EQ(0, move_to_cpu(round % 2));
		ASSERT_EQ(0, stagetrace_cycles_open(&counter, "task"));
		ASSERT_EQ(0, move_to_cpu(!(round % 2)));
		EXPECT_EQ(0, stagetrace_cycles_enable(counter, 1) ?:
				     stagetrace_cycles_read(counter, &cycles));
		stagetrace_cycles_close(counter);
	}
}

TEST(the_library_reports_a_pmu_that_others_have_filled)
{
	ASSERT_EQ(0, move_to_cpu(0));
	for (int i = 0; i < 40; i++)
		perf_open(true, -1, 0);
	EXPECT_EQ(-EBUSY, library_count_spin("task", 1));
}

TEST_HARNESS_MAIN
