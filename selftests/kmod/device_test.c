// SPDX-License-Identifier: MIT
#include "sim.h"

static struct stagetrace_device_info describe(int fd, uint32_t serial)
{
	struct stagetrace_device_info info = { .serial = serial };

	MUST(!ioctl(fd, STAGETRACE_IOC_DEVICE, &info));
	return info;
}

static struct reader record_sim(const char *parameters, uint32_t memory, int ms)
{
	struct reader reader;

	driver_load("stagetrace_sim", parameters);
	reader = reader_start(memory);
	reader_run_ms(&reader, ms);
	reader_stop(&reader);
	return reader;
}

/* Until @count entries have been drained. */
static struct reader record_faulty(const char *fault, size_t count)
{
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	MUST(!exercise("add %s", fault));
	reader = reader_start(LARGE_RINGS);
	while (reader.count < count)
		reader_run_ms(&reader, 1);
	reader_stop(&reader);
	return reader;
}

TEST(devices_and_their_labels_are_listed)
{
	struct stagetrace_label_info label = { .index = 1 };
	struct stagetrace_device_info info = {};
	int fd;

	driver_load("stagetrace_sim", "devices=2");
	fd = node_open();
	for (uint32_t id = 0; id < 2; id++) {
		info = describe(fd, info.serial + 1);
		EXPECT_EQ(id, info.id);
	}
	EXPECT_STREQ("sim1", info.name);
	EXPECT_EQ(STAGETRACE_DEVICE_HAS_BUFFER | STAGETRACE_DEVICE_HAS_CYCLES, info.features);

	label.serial = info.serial++;
	EXPECT_EQ(-ENODEV, outcome(ioctl(fd, STAGETRACE_IOC_DEVICE, &info)));
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_LABEL, &label));
	EXPECT_STREQ("compute", label.name);
	EXPECT_STREQ("PROCESS", label.detail);
	label.flags = STAGETRACE_LABEL_GAUGE;
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_LABEL, &label));
	EXPECT_STREQ("bandwidth", label.name);
	EXPECT_STREQ("B/s", label.detail);
	label.index = 2;
	EXPECT_EQ(-EINVAL, outcome(ioctl(fd, STAGETRACE_IOC_LABEL, &label)));
}

/* Uncorrected, 2% over half a second would be 10 ms. The clock wraps every 1.07 s. */
TEST(late_batches_from_drifting_and_wrapping_clocks_land_on_their_true_times)
{
	struct reader reader =
		record_sim("clock_hz=4000000000 drift_ppm=20000 batch_ms=500", LARGE_RINGS, 1600);

	EXPECT_GT(reader_delivered(&reader), 3 * 4 * 150);
	EXPECT_EQ(sim_emitted(3), reader_delivered(&reader));
	EXPECT_LT(sim_worst_error(&reader), 500 * NS_PER_US);
	reader_close(&reader);
}

/* Each event that is missing lies within the times of a loss. */
TEST(a_device_overflow_is_counted_where_it_happened)
{
	struct reader reader = record_sim("devices=1 entries=16 batch_ms=100", LARGE_RINGS, 500);

	EXPECT_GT(reader_lost(&reader), 0);
	EXPECT_EQ(sim_emitted(1), reader_delivered(&reader) + reader_lost(&reader));
	for (size_t i = 1; i + 1 < reader.count; i++) {
		const struct stagetrace_device_event *loss = &reader.events[i];

		if (loss->kind != STAGETRACE_EVENT_LOST)
			continue;
		EXPECT_LE(loss->time,
			  loss[-1].kind == loss->kind ? loss[-1].argument : loss[-1].time);
		EXPECT_BETWEEN(loss->argument, loss[1].time - 6 * NS_PER_MS,
			       loss[1].time + NS_PER_MS);
	}
	reader_close(&reader);
}

TEST(entries_that_find_our_ring_full_are_counted)
{
	struct reader reader;

	driver_load("stagetrace_sim", "period_us=500 dma_us=100 compute_us=100 entries=128");
	reader = reader_start(SMALL_RINGS);
	sleep_ms(300);
	reader_stop(&reader);
	EXPECT_GT(reader_lost(&reader), 0);
	EXPECT_EQ(sim_emitted(3), reader_delivered(&reader) + reader_lost(&reader));
	reader_close(&reader);
}

TEST(gauges_are_read_when_asked_for)
{
	struct reader reader;

	driver_load("stagetrace_sim", "devices=1");
	reader = reader_start_with((struct stagetrace_start){
		.devices = 1, .memory = LARGE_RINGS, .gauge_period_ms = 20 });
	while (reader_total(&reader, STAGETRACE_EVENT_GAUGE) < 6)
		reader_run_ms(&reader, 1);
	for (size_t i = 0; i < reader.count; i++)
		if (reader.events[i].kind == STAGETRACE_EVENT_GAUGE)
			EXPECT_EQ(reader.events[i].index ? 311040000 : 40, reader.events[i].value);
	reader_close(&reader);
}

TEST(a_device_that_leaves_and_returns_keeps_its_names_and_gets_a_new_serial)
{
	struct stagetrace_device_info old, new;
	struct reader reader;

	driver_load("stagetrace_sim", "devices=1");
	reader = reader_start(LARGE_RINGS);
	sleep_ms(100);
	ASSERT_EQ(0, write_text(SIM_DRIVER "unbind", "stagetrace_sim.0"));
	ASSERT_EQ(0, write_text(SIM_DRIVER "bind", "stagetrace_sim.0"));
	sleep_ms(100);
	ASSERT_EQ(0, module_unload("stagetrace_sim"));
	reader_stop(&reader);

	ASSERT_EQ(2, reader_total(&reader, STAGETRACE_EVENT_REMOVED));
	old = describe(reader.fd, reader.events[0].device);
	new = describe(reader.fd, reader.events[reader.count - 1].device);
	EXPECT_EQ(old.serial + 1, new.serial);
	EXPECT_STREQ("sim0", old.name);
	EXPECT_STREQ("sim0", new.name);
	EXPECT_TRUE(old.features & STAGETRACE_DEVICE_REMOVED);
	EXPECT_EQ(0, reader_lost(&reader));
	EXPECT_LT(sim_worst_error(&reader), 500 * NS_PER_US);
	reader_close(&reader);
}

/* The driver warns if it is still draining when its removal returns. */
TEST(removal_during_a_drain_waits_for_it)
{
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	reader = reader_start(LARGE_RINGS);
	ASSERT_EQ(0, exercise("add slow"));
	ASSERT_EQ(0, exercise("await"));
	ASSERT_EQ(0, exercise("remove"));
	reader_stop(&reader);
	EXPECT_GE(reader_delivered(&reader), 2);
	EXPECT_EQ(STAGETRACE_EVENT_REMOVED, reader.events[reader.count - 1].kind);
	reader_close(&reader);
}

TEST(garbage_entries_count_as_lost)
{
	struct reader reader = record_faulty("garbage", 6);

	EXPECT_EQ(reader.count / 2, reader_lost(&reader));
	EXPECT_EQ(reader.count, reader_delivered(&reader) + reader_lost(&reader));
	reader_close(&reader);
}

TEST(a_clock_that_jumps_costs_the_entries_in_flight_and_misplaces_none)
{
	struct reader reader = record_faulty("jump", 8);

	EXPECT_EQ(1, reader_lost(&reader));
	for (size_t i = 0; i < reader.count; i++)
		if (reader.events[i].kind == STAGETRACE_EVENT_BEGIN)
			EXPECT_LT(llabs((int64_t)reader.events[i].time - reader.events[i].value),
				  500 * NS_PER_US);
	reader_close(&reader);
}

TEST(entries_are_lost_when_their_clock_cannot_be_read)
{
	struct reader reader = record_faulty("mute", 3);

	EXPECT_EQ(reader.count, reader_lost(&reader));
	reader_close(&reader);
}

TEST(a_device_that_cannot_start_fails_the_recording_with_its_error)
{
	struct stagetrace_start request = { .devices = ALL_DEVICES, .memory = SMALL_RINGS };
	int fd;

	driver_load("stagetrace_exerciser", "");
	ASSERT_EQ(0, exercise("add refuse"));
	fd = node_open();
	EXPECT_EQ(-EHOSTDOWN, outcome(ioctl(fd, STAGETRACE_IOC_START, &request)));
	request.devices = 1;
	EXPECT_EQ(0, outcome(ioctl(fd, STAGETRACE_IOC_START, &request)));
}

TEST(callbacks_that_return_1_have_succeeded)
{
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	ASSERT_EQ(0, exercise("add positive"));
	reader = reader_start_with((struct stagetrace_start){
		.devices = ALL_DEVICES, .memory = LARGE_RINGS, .gauge_period_ms = 1 });
	while (reader.count < 6)
		reader_run_ms(&reader, 1);
	reader_stop(&reader);
	EXPECT_EQ(0, reader_lost(&reader));
	EXPECT_GT(reader_delivered(&reader), 0);
	EXPECT_GT(reader_total(&reader, STAGETRACE_EVENT_GAUGE), 0);
	EXPECT_GT(counter_read(counter_start(STAGETRACE_COUNTER_DEVICE, 1)), 0);
}

TEST(a_failure_that_is_no_errno_is_an_io_error)
{
	struct stagetrace_start request = { .devices = ALL_DEVICES, .memory = SMALL_RINGS };

	driver_load("stagetrace_exerciser", "");
	ASSERT_EQ(0, exercise("add wild"));
	EXPECT_EQ(-EIO, outcome(ioctl(node_open(), STAGETRACE_IOC_START, &request)));
}

TEST(bad_descriptions_and_repeated_names_are_refused)
{
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	reader = reader_start(SMALL_RINGS);
	EXPECT_EQ(0, exercise("descriptions"));
	EXPECT_EQ(0, exercise("add mute"));
	EXPECT_EQ(-EEXIST, exercise("add mute"));
	reader_close(&reader);
}

TEST(an_edu_job_runs_from_its_submitter_to_its_interrupt)
{
	static const uint8_t kinds[] = { STAGETRACE_EVENT_SUBMIT, STAGETRACE_EVENT_BEGIN,
					 STAGETRACE_EVENT_END, STAGETRACE_EVENT_BEGIN,
					 STAGETRACE_EVENT_END };
	uint64_t times[ARRAY_SIZE(kinds)] = {};
	uint32_t operand = 1000000;
	struct reader reader;
	int64_t before, after;
	int edu;

	driver_load("stagetrace_edu", "");
	edu = open("/dev/edu0", O_WRONLY);
	reader = reader_start(LARGE_RINGS);
	before = now();
	ASSERT_EQ(4, write(edu, &operand, 4));
	after = now();
	reader_stop(&reader);

	EXPECT_EQ(2, reader_total(&reader, STAGETRACE_EVENT_GAUGE));
	ASSERT_EQ(2 + ARRAY_SIZE(kinds), reader.count);
	for (const struct stagetrace_device_event *event = reader.events;
	     event < reader.events + reader.count; event++) {
		if (event->kind == STAGETRACE_EVENT_SUBMIT)
			EXPECT_EQ((uint64_t)getpid() << 32 | gettid(), event->argument);
		for (size_t step = 0; step < ARRAY_SIZE(kinds); step++)
			if (event->kind == kinds[step] && event->index == (step > 2))
				times[step] = event->time;
	}
	for (size_t step = 0; step < ARRAY_SIZE(kinds); step++)
		EXPECT_BETWEEN(times[step], step ? (int64_t)times[step - 1] : before, after);
	reader_close(&reader);
}

TEST(an_open_edu_node_fails_cleanly_once_its_device_is_unbound)
{
	uint32_t operand = 5;
	int edu;

	driver_load("stagetrace_edu", "");
	edu = open("/dev/edu0", O_WRONLY);
	ASSERT_EQ(4, write(edu, &operand, 4));
	ASSERT_EQ(0, system("cd /sys/bus/pci/drivers/stagetrace_edu && echo 0000:* >unbind"));
	EXPECT_EQ(-ENODEV, outcome(write(edu, &operand, 4)));
}

TEST_HARNESS_MAIN
