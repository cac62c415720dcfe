// SPDX-License-Identifier: MIT
/* Several recorders at once, and what each of them pays. */
#include <signal.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "sim.h"

#define MIB (1 << 20)

static int start_on(int fd, uint32_t memory)
{
	struct stagetrace_start request = { .devices = ALL_DEVICES, .memory = memory };

	return outcome(ioctl(fd, STAGETRACE_IOC_START, &request));
}

static int select_device(int fd, const char *name)
{
	struct stagetrace_select select = {};

	snprintf(select.name, sizeof(select.name), "%s", name);
	return outcome(ioctl(fd, STAGETRACE_IOC_SELECT, &select));
}

TEST(each_reader_gets_the_events_of_its_own_time_and_loses_only_its_own)
{
	struct reader first, second, small;

	driver_load("stagetrace_exerciser", "");
	first = reader_start(LARGE_RINGS);
	ASSERT_EQ(0, exercise("task 10"));
	second = reader_start(LARGE_RINGS);
	small = reader_start(SMALL_RINGS);
	ASSERT_EQ(0, exercise("task 2000"));
	reader_stop(&first);
	ASSERT_EQ(0, exercise("task 30"));
	reader_stop(&second);
	reader_stop(&small);
	EXPECT_EQ(2010, reader_delivered(&first));
	EXPECT_EQ(2030, reader_delivered(&second));
	EXPECT_GT(reader_lost(&small), 0);
	EXPECT_EQ(2030, reader_delivered(&small) + reader_lost(&small));
}

/* The simulator's count starts again if its driver is started again. */
TEST(a_visitor_shares_a_trace_buffer_and_takes_nothing_from_the_first_reader)
{
	struct reader first, visitor;
	uint64_t came;

	driver_load("stagetrace_sim", "devices=1");
	first = reader_start(LARGE_RINGS);
	sleep_ms(50);
	came = now();
	visitor = reader_start_with((struct stagetrace_start){
		.devices = 1, .memory = LARGE_RINGS, .gauge_period_ms = 20 });
	while (reader_delivered(&visitor) < 20)
		reader_run_ms(&visitor, 1);
	reader_stop(&visitor);
	sleep_ms(50);
	reader_stop(&first);

	EXPECT_EQ(sim_emitted(1), reader_delivered(&first));
	EXPECT_EQ(0, reader_total(&first, STAGETRACE_EVENT_GAUGE));
	EXPECT_GT(reader_total(&visitor, STAGETRACE_EVENT_GAUGE), 0);
	EXPECT_LT(sim_worst_error(&visitor), 500 * NS_PER_US);
	for (size_t i = 0; i < visitor.count; i++)
		EXPECT_GE(visitor.events[i].time, came);
}

/* Visit a firmware that holds its entries for a second. Gives the last event, and when it left. */
static struct stagetrace_device_event visit(const char *parameters, int64_t *left_at)
{
	struct reader first, visitor;

	driver_load("stagetrace_sim", parameters);
	first = reader_start(LARGE_RINGS);
	visitor = reader_start(LARGE_RINGS);
	sleep_ms(100);
	*left_at = now();
	reader_stop(&visitor);
	reader_stop(&first);
	MUST(visitor.count && sim_emitted(1) == reader_delivered(&first));
	return visitor.events[visitor.count - 1];
}

TEST(a_visitor_gets_the_entries_that_the_firmware_still_holds)
{
	int64_t left_at;
	struct stagetrace_device_event last = visit("devices=1 batch_ms=1000", &left_at);

	EXPECT_NE(STAGETRACE_EVENT_LOST, last.kind);
	EXPECT_GE(sim_true_time(&last), left_at - 10 * NS_PER_MS);
}

TEST(a_visitor_gets_a_gap_if_the_firmware_cannot_hand_them_over)
{
	int64_t left_at;
	struct stagetrace_device_event last = visit("devices=1 batch_ms=1000 flushes=0", &left_at);

	EXPECT_EQ(STAGETRACE_EVENT_LOST, last.kind);
	EXPECT_EQ(0, last.value);
	EXPECT_GE((int64_t)last.argument, left_at);
}

TEST(a_reader_that_is_killed_while_events_flow_costs_another_nothing)
{
	struct emitter emitter = { 1, "irq 3000 0" };
	struct reader reader;
	int ready[2];
	pid_t child;
	char byte;

	driver_load("stagetrace_exerciser", "");
	ASSERT_EQ(0, pipe(ready));
	child = fork();
	if (!child) {
		reader_start(SMALL_RINGS);
		MUST(write(ready[1], "", 1) == 1);
		pause();
	}
	close(ready[1]);
	ASSERT_EQ(1, read(ready[0], &byte, 1));
	reader = reader_start(LARGE_RINGS);
	ASSERT_EQ(0, pthread_create(&emitter.thread, NULL, emitter_run, &emitter));
	while (!reader.count && !__atomic_load_n(&emitter.done, __ATOMIC_ACQUIRE))
		reader_consume(&reader);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	pthread_join(emitter.thread, NULL);
	reader_stop(&reader);
	EXPECT_EQ(3000, reader_delivered(&reader));
}

TEST(a_user_who_has_used_up_their_allowance_locks_out_nobody_else)
{
	int fds[STAGETRACE_MAX_USER_RECORDINGS + 1], last = STAGETRACE_MAX_USER_RECORDINGS;
	int other;

	driver_load("stagetrace_sim", "devices=1");
	for (int i = 0; i <= last; i++)
		fds[i] = node_open();
	other = node_open();
	ASSERT_EQ(0, seteuid(NOBODY));
	ASSERT_EQ(0, start_on(fds[0], SMALL_RINGS));
	EXPECT_EQ(-EDQUOT, start_on(fds[1], STAGETRACE_MAX_RING_MEMORY));
	for (int i = 1; i < last; i++)
		EXPECT_EQ(0, start_on(fds[i], SMALL_RINGS));
	EXPECT_EQ(-EDQUOT, start_on(fds[last], SMALL_RINGS));

	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(0, start_on(fds[last], SMALL_RINGS));
	ASSERT_EQ(0, seteuid(NOBODY - 1));
	EXPECT_EQ(0, start_on(other, SMALL_RINGS));
}

TEST(rings_are_charged_to_the_cgroup_and_refused_past_its_limit)
{
	struct reader reader;
	int64_t before;

	drivers_unload();
	cgroup_enter();
	before = read_number(CGROUP "memory.current");
	reader = reader_start(LARGE_RINGS);
	EXPECT_GT(read_number(CGROUP "memory.current") - before, reader.layout.rings_size * 3 / 4);
	reader_close(&reader);

	ASSERT_EQ(0, write_text(CGROUP "memory.max", "%d", 16 * MIB));
	EXPECT_EQ(-ENOMEM, start_on(node_open(), 64 * MIB));
}

/* sim0 leaves, the exerciser takes its id, and sim0 comes back under another. */
TEST(a_device_that_is_selected_by_name_is_followed_and_the_heir_to_its_id_is_not)
{
	struct reader reader;

	driver_load("stagetrace_sim", "devices=1");
	reader = reader_start_with((struct stagetrace_start){ .memory = LARGE_RINGS });
	ASSERT_EQ(0, select_device(reader.fd, "sim0"));
	ASSERT_EQ(0, write_text(SIM_DRIVER "unbind", "stagetrace_sim.0"));
	reader_consume(&reader);
	EXPECT_EQ(1, reader_total(&reader, STAGETRACE_EVENT_REMOVED));
	reader.count = 0;

	ASSERT_EQ(0, module_load("stagetrace_exerciser", ""));
	ASSERT_EQ(0, write_text(SIM_DRIVER "bind", "stagetrace_sim.0"));
	ASSERT_EQ(0, exercise("task 100"));
	sleep_ms(50);
	reader_stop(&reader);
	EXPECT_GT(reader_delivered(&reader), 0);
	EXPECT_EQ(sim_emitted(1), reader_delivered(&reader));
	EXPECT_EQ(-ESHUTDOWN, select_device(reader.fd, "exerciser"));
}

TEST(names_are_checked_and_limited)
{
	struct stagetrace_select endless = {};
	int fd;

	drivers_unload();
	fd = node_open();
	ASSERT_EQ(0, start_on(fd, SMALL_RINGS));
	memset(endless.name, 'x', sizeof(endless.name));
	EXPECT_EQ(-EINVAL, outcome(ioctl(fd, STAGETRACE_IOC_SELECT, &endless)));
	EXPECT_EQ(-EINVAL, select_device(fd, ""));
	for (int i = 0; i < STAGETRACE_MAX_DEVICES; i++)
		EXPECT_EQ(0, select_device(fd, (char[]){ '0' + i, 0 }));
	EXPECT_EQ(0, select_device(fd, "0"));
	EXPECT_EQ(-E2BIG, select_device(fd, "npu"));
}

TEST_HARNESS_MAIN
