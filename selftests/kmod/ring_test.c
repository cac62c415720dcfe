// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "reader.h"

static struct reader record_exerciser(uint32_t memory)
{
	driver_load("stagetrace_exerciser", "");
	MUST(!move_to_cpu(0));
	return reader_start(memory);
}

static short poll_ms(int fd, int ms)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };

	MUST(poll(&request, 1, ms) >= 0);
	return request.revents;
}

TEST(events_arrive_in_order_on_the_monotonic_clock_across_the_index_wrap)
{
	struct reader reader = record_exerciser(LARGE_RINGS);
	uint32_t first = reader_head(&reader, 0)->head;
	int64_t before = now(), after;

	ASSERT_EQ(0, exercise("task 1000"));
	after = now();
	reader_stop(&reader);
	EXPECT_LT(reader_head(&reader, 0)->head, first);
	ASSERT_EQ(1000, reader.count);
	for (int i = 0; i < 1000; i++) {
		ASSERT_EQ(i, reader.events[i].value);
		EXPECT_BETWEEN(reader.events[i].time, before - NS_PER_US, after + NS_PER_US);
	}
	reader_close(&reader);
}

TEST(nothing_is_kept_before_the_start_after_the_stop_or_from_a_device_not_chosen)
{
	struct reader reader;

	driver_load("stagetrace_exerciser", "");
	ASSERT_EQ(0, exercise("task 10"));
	reader = reader_start(LARGE_RINGS);
	reader_stop(&reader);
	ASSERT_EQ(0, exercise("task 10"));
	reader_stop(&reader);
	EXPECT_EQ(0, reader.count);
	reader_close(&reader);

	reader =
		reader_start_with((struct stagetrace_start){ .devices = 2, .memory = SMALL_RINGS });
	ASSERT_EQ(0, exercise("task 10"));
	reader_stop(&reader);
	EXPECT_EQ(0, reader.count);
	reader_close(&reader);
}

TEST(a_writer_that_overflows_and_goes_quiet_still_reports_its_loss)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	uint32_t size = reader.layout.ring_events;
	int64_t after;

	ASSERT_EQ(0, exercise("task 5000"));
	after = now();
	reader_consume(&reader);
	ASSERT_EQ(size, reader.count);
	ASSERT_NE(0, reader_head(&reader, 0)->unreported);

	ASSERT_EQ(0, move_to_cpu(1));
	ASSERT_EQ(0, ioctl(reader.fd, STAGETRACE_IOC_FLUSH));
	reader_consume(&reader);
	ASSERT_EQ(size + 1, reader.count);
	EXPECT_EQ(5000 - size, reader_lost(&reader));
	EXPECT_GE(reader.events[size].time, reader.events[size - 1].time);
	EXPECT_BETWEEN(reader.events[size].argument, reader.events[size].time + 1, after);
	EXPECT_EQ(0, reader_head(&reader, 0)->unreported);
	reader_close(&reader);
}

TEST(delivered_plus_lost_equals_emitted_from_every_cpu_and_from_interrupts)
{
	struct emitter emitters[] = {
		{ 0, "task 200000" },
		{ 1, "task 200000" },
		{ 0, "irq 200 1" },
		{ 1, "irq 200 0" },
	};
	struct reader reader = record_exerciser(SMALL_RINGS);

	reader_follow(&reader, emitters, ARRAY_SIZE(emitters));
	EXPECT_EQ(400400, reader_delivered(&reader) + reader_lost(&reader));
	EXPECT_GT(reader_lost(&reader), 0);
	EXPECT_EQ(0, reader_torn(&reader));
	reader_close(&reader);
}

static void *cycle_cpu1(void *unused)
{
	for (int i = 0; i < 3; i++) {
		set_cpu1_online(false);
		set_cpu1_online(true);
	}
	return NULL;
}

TEST(every_event_is_accounted_for_across_cpu_hotplug)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	int64_t emitted = 0;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, cycle_cpu1, NULL));
	for (int cpu = 0; pthread_tryjoin_np(thread, NULL); cpu = !cpu, emitted += 2000) {
		move_to_cpu(cpu);
		ASSERT_EQ(0, exercise("task 2000"));
		reader_consume(&reader);
		ASSERT_EQ(0, ioctl(reader.fd, STAGETRACE_IOC_FLUSH));
	}

	/* A CPU that is offline at the end still owes its loss. */
	ASSERT_EQ(0, move_to_cpu(1));
	ASSERT_EQ(0, exercise("task 2000"));
	set_cpu1_online(false);
	reader_stop(&reader);
	set_cpu1_online(true);
	EXPECT_EQ(emitted + 2000, reader_delivered(&reader) + reader_lost(&reader));
	reader_close(&reader);
}

TEST(an_event_for_an_unknown_stage_counts_as_lost)
{
	struct reader reader = record_exerciser(SMALL_RINGS);

	ASSERT_EQ(0, exercise("stray"));
	reader_stop(&reader);
	EXPECT_EQ(0, reader_delivered(&reader));
	EXPECT_EQ(1, reader_lost(&reader));
	reader_close(&reader);
}

static void *emit_later(void *count)
{
	sleep_ms(100);
	MUST(!exercise("task %u", *(uint32_t *)count));
	return NULL;
}

TEST(poll_wakes_at_a_quarter_full_and_hangs_up_at_the_stop)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	uint32_t one = 1;
	pthread_t thread;
	int64_t began;

	ASSERT_EQ(0, exercise("task %u", reader.layout.ring_events / 4 - 1));
	EXPECT_EQ(0, poll_ms(reader.fd, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, emit_later, &one));
	began = now();
	EXPECT_EQ(POLLIN, poll_ms(reader.fd, 20000));
	EXPECT_LT(now() - began, 15 * NS_PER_S);
	pthread_join(thread, NULL);
	reader_consume(&reader);
	EXPECT_EQ(0, poll_ms(reader.fd, 0));
	reader_stop(&reader);
	EXPECT_EQ(POLLIN | POLLHUP, poll_ms(reader.fd, 0));
	reader_close(&reader);
}

TEST(read_waits_for_whole_events_reports_loss_and_ends_after_the_stop)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	struct stagetrace_device_event events[50];
	uint32_t three = 3;
	pthread_t thread;
	ssize_t size;

	EXPECT_EQ(-EINVAL, outcome(read(reader.fd, events, sizeof(*events) - 1)));
	ASSERT_EQ(0, pthread_create(&thread, NULL, emit_later, &three));
	EXPECT_EQ(sizeof(*events), read(reader.fd, events, sizeof(*events) + 5));
	pthread_join(thread, NULL);
	EXPECT_EQ(-EFAULT, outcome(read(reader.fd, reader.rings, sizeof(events))));
	EXPECT_EQ(2 * sizeof(*events), read(reader.fd, events, sizeof(events)));
	EXPECT_EQ(2, events[1].value);

	ASSERT_EQ(0, fcntl(reader.fd, F_SETFL, O_NONBLOCK));
	EXPECT_EQ(-EAGAIN, outcome(read(reader.fd, events, sizeof(events))));
	ASSERT_EQ(0, exercise("task 1000"));
	ASSERT_EQ(0, ioctl(reader.fd, STAGETRACE_IOC_STOP));
	while ((size = read(reader.fd, events, sizeof(events))) > 0)
		for (size_t i = 0; i < size / sizeof(*events); i++)
			reader_keep(&reader, &events[i]);
	EXPECT_EQ(0, size);
	EXPECT_EQ(1000, reader_delivered(&reader) + reader_lost(&reader));
	EXPECT_EQ(0, reader_torn(&reader));
	reader_close(&reader);
}

TEST(a_corrupt_tail_harms_only_its_reader)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	struct stagetrace_device_event events[50];
	unsigned int seed = 1;

	ASSERT_EQ(0, fcntl(reader.fd, F_SETFL, O_NONBLOCK));
	for (int round = 0; round < 200; round++) {
		for (uint32_t i = 0; i < 1024; i++)
			reader.tails[i] = rand_r(&seed);
		if (round % 2)
			*reader_tail(&reader, 0) = reader_head(&reader, 0)->head + round - 150;
		ASSERT_EQ(0, exercise("task 100"));
		poll_ms(reader.fd, 0);
		if (read(reader.fd, events, sizeof(events)) < 0)
			ASSERT_TRUE(errno == EIO || errno == EAGAIN);
	}

	/* With honest tails, the ring works again. */
	for (uint32_t ring = 0; ring < reader.layout.ring_count; ring++)
		*reader_tail(&reader, ring) = reader_head(&reader, ring)->head;
	ASSERT_EQ(0, exercise("task 20"));
	reader_stop(&reader);
	EXPECT_EQ(20, reader_delivered(&reader));
	reader_close(&reader);
}

static int try_map(const struct reader *reader, size_t size, int protection, int flags, off_t at)
{
	return mmap(NULL, size, protection, flags, reader->fd, at) == MAP_FAILED ? -errno : 0;
}

TEST(the_events_cannot_be_made_writable_or_mapped_past_their_end)
{
	struct reader reader = record_exerciser(SMALL_RINGS);
	size_t size = reader.layout.rings_size, page = getpagesize();
	int memory = open("/proc/self/mem", O_RDWR);

	EXPECT_EQ(-EACCES, outcome(mprotect(reader.rings, size, PROT_READ | PROT_WRITE)));
	EXPECT_EQ(-EACCES, outcome(mprotect(reader.tails, page, PROT_READ | PROT_EXEC)));
	EXPECT_EQ(-EIO, outcome(pwrite(memory, "x", 1, (uintptr_t)reader.rings)));
	EXPECT_EQ(-EPERM, try_map(&reader, size, PROT_READ | PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(&reader, size, PROT_READ, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, try_map(&reader, size + page, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(&reader, size, PROT_READ, MAP_SHARED, size + page));
	EXPECT_EQ(-EINVAL, try_map(&reader, reader.layout.tails_size + page, PROT_READ | PROT_WRITE,
				   MAP_SHARED, reader.layout.tails_offset));
	EXPECT_EQ(MAP_FAILED, mremap(reader.rings, size, size + page, MREMAP_MAYMOVE));
	reader_close(&reader);
}

TEST_HARNESS_MAIN
