// SPDX-License-Identifier: MIT
#include "reader.h"

_Static_assert(sizeof(struct stagetrace_device_event) == 32, "the same on 32 and 64 bits");
_Static_assert(offsetof(struct stagetrace_device_event, kind) == 31, "likewise");
_Static_assert(STAGETRACE_IOC_START == 0xc040b900, "likewise");
_Static_assert(STAGETRACE_IOC_SELECT == 0x4038b903, "likewise");
_Static_assert(STAGETRACE_IOC_DEVICE == 0xc050b910, "likewise");
_Static_assert(STAGETRACE_IOC_LABEL == 0xc060b911, "likewise");
_Static_assert(STAGETRACE_IOC_COUNTER_OPEN == 0x4020b920, "likewise");
_Static_assert(STAGETRACE_IOC_COUNTER_READ == 0xc020b924, "likewise");

union argument {
	struct stagetrace_start start;
	struct stagetrace_select select;
	struct stagetrace_device_info device;
	struct stagetrace_label_info label;
	struct stagetrace_counter_open open;
	struct stagetrace_counter_value value;
	uint32_t words[32];
};

#define AT(field) offsetof(union argument, field)

/* In an order in which each succeeds. */
static const struct call {
	unsigned int number;
	bool changes_state;
	union argument good;
	size_t flags, padding;
} calls[] = {
	{ STAGETRACE_IOC_START,
	  true,
	  { .start = { ALL_DEVICES, 0, SMALL_RINGS } },
	  AT(start.flags) },
	{ STAGETRACE_IOC_FLUSH, true },
	{ STAGETRACE_IOC_SELECT,
	  true,
	  { .select = { .name = "faulty" } },
	  AT(select.flags),
	  AT(select.padding) },
	{ STAGETRACE_IOC_STOP, true },
	{ STAGETRACE_IOC_DEVICE, false, {}, AT(device.flags), AT(device.padding) },
	{ STAGETRACE_IOC_LABEL, false, { .label = { 1 } }, AT(label.flags), AT(label.padding) },
	{ STAGETRACE_IOC_COUNTER_OPEN,
	  true,
	  { .open = { STAGETRACE_COUNTER_TIMEBASE } },
	  AT(open.flags),
	  AT(open.padding) },
	{ STAGETRACE_IOC_COUNTER_ENABLE, true },
	{ STAGETRACE_IOC_COUNTER_RESET, true },
	{ STAGETRACE_IOC_COUNTER_DISABLE, true },
	{ STAGETRACE_IOC_COUNTER_READ, false, {}, AT(value.flags) },
	{ STAGETRACE_IOC_COUNTER_FREQUENCY, false, {}, AT(value.flags) },
};

/* So that the first device has serial 1. */
static void load_afresh(void)
{
	drivers_unload();
	MUST(!module_unload("stagetrace"));
	driver_load("stagetrace_sim", "");
}

static int try_call(int fd, const struct call *call)
{
	union argument argument = call->good;

	return outcome(ioctl(fd, call->number, &argument));
}

static int try_spoiled(int fd, const struct call *call, size_t offset)
{
	struct call spoiled = *call;

	spoiled.good.words[offset / 4] = 1U << 31;
	return try_call(fd, &spoiled);
}

TEST(each_ioctl_checks_its_size_address_flags_and_padding)
{
	int fd;

	load_afresh();
	fd = node_open();
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		size_t size = _IOC_SIZE(call->number);
		union argument argument = call->good;

		EXPECT_EQ(-EINVAL,
			  outcome(ioctl(fd, call->number + (8 << _IOC_SIZESHIFT), &argument)));
		if (size) {
			EXPECT_EQ(-EINVAL, outcome(ioctl(fd, call->number - (8 << _IOC_SIZESHIFT),
							 &argument)));
			EXPECT_EQ(-EFAULT, outcome(ioctl(fd, call->number, NULL)));
			EXPECT_EQ(-EINVAL, try_spoiled(fd, call, call->flags));
			for (size_t reserved = size - 16; reserved < size; reserved += 4)
				EXPECT_EQ(-EINVAL, try_spoiled(fd, call, reserved));
		}
		if (call->padding)
			EXPECT_EQ(-EINVAL, try_spoiled(fd, call, call->padding));
		EXPECT_EQ(0, try_call(fd, call));
	}
	EXPECT_EQ(-ENOTTY, outcome(ioctl(fd, _IO(STAGETRACE_IOC_TYPE, 0x7f))));
	EXPECT_EQ(-ENOTTY, outcome(ioctl(fd, _IO(STAGETRACE_IOC_TYPE + 1, 1))));
}

TEST(a_read_only_file_changes_nothing)
{
	int fd;

	drivers_unload();
	fd = open(STAGETRACE_NODE, O_RDONLY);
	for (const struct call *call = calls; call < calls + ARRAY_SIZE(calls); call++)
		if (call->changes_state)
			EXPECT_EQ(-EBADF, try_call(fd, call));
}

TEST(calls_out_of_order_and_sizes_out_of_range_are_refused)
{
	struct stagetrace_start request = { .memory = STAGETRACE_MAX_RING_MEMORY + 1 };
	struct stagetrace_counter_open timebase = { STAGETRACE_COUNTER_TIMEBASE };
	char event[32];
	int fd;

	drivers_unload();
	fd = node_open();
	EXPECT_EQ(-ENXIO, outcome(ioctl(fd, STAGETRACE_IOC_STOP)));
	EXPECT_EQ(-ENXIO, outcome(read(fd, event, sizeof(event))));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(-ENXIO, counter_read(fd));
	EXPECT_EQ(-E2BIG, outcome(ioctl(fd, STAGETRACE_IOC_START, &request)));
	request.memory = 1024;
	EXPECT_EQ(-ENOSPC, outcome(ioctl(fd, STAGETRACE_IOC_START, &request)));
	request.memory = 100000;
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_START, &request));
	EXPECT_BETWEEN(request.ring_count * request.ring_events * 32, 50000, 100000);
	EXPECT_EQ(-EBUSY, outcome(ioctl(fd, STAGETRACE_IOC_START, &request)));
	ASSERT_EQ(0, ioctl(fd, STAGETRACE_IOC_COUNTER_OPEN, &timebase));
	EXPECT_EQ(-EEXIST, outcome(ioctl(fd, STAGETRACE_IOC_COUNTER_OPEN, &timebase)));
}

TEST(an_unprivileged_user_cannot_open_the_node_nor_count_others_cycles_through_it)
{
	struct stagetrace_counter_open request = { STAGETRACE_COUNTER_CPU };
	int granted;

	drivers_unload();
	granted = node_open();
	become_nobody();
	EXPECT_EQ(-EACCES, outcome(open(STAGETRACE_NODE, O_RDONLY)));
	EXPECT_EQ(-EACCES, outcome(ioctl(granted, STAGETRACE_IOC_COUNTER_OPEN, &request)));
	request.flags = STAGETRACE_COUNTER_USER_ONLY;
	EXPECT_EQ(-EACCES, outcome(ioctl(granted, STAGETRACE_IOC_COUNTER_OPEN, &request)));
	request = (struct stagetrace_counter_open){ STAGETRACE_COUNTER_TASK };
	EXPECT_EQ(-EACCES, outcome(ioctl(granted, STAGETRACE_IOC_COUNTER_OPEN, &request)));
}

struct fuzzer {
	unsigned int seed;
	int *fds; /* shared with the other fuzzer, which may replace one at any moment */
	int successes[ARRAY_SIZE(calls)];
};

#define FUZZED_FILES 3

static uint32_t fuzzer_word(struct fuzzer *fuzzer)
{
	static const uint32_t edges[] = { 63, 64, 4096, 1 << 20, INT32_MAX, 1U << 31, UINT32_MAX };
	uint32_t word = rand_r(&fuzzer->seed);

	if (word % 4)
		return word / 4 % 5;
	return edges[word / 4 % ARRAY_SIZE(edges)];
}

static void fuzzer_ioctl(struct fuzzer *fuzzer, int fd)
{
	size_t index = rand_r(&fuzzer->seed) % ARRAY_SIZE(calls);
	union argument argument = calls[index].good;
	unsigned int number = calls[index].number;

	for (int changes = rand_r(&fuzzer->seed) % 3; changes; changes--)
		argument.words[rand_r(&fuzzer->seed) % 6] = fuzzer_word(fuzzer);
	/* The type stays, since others are the business of the file system layer. */
	if (rand_r(&fuzzer->seed) % 16 == 0)
		number ^= (1U << rand_r(&fuzzer->seed) % 32) & ~0xff00U;
	if (!ioctl(fd, number, &argument))
		fuzzer->successes[index]++;
}

static void *fuzzer_run(void *context)
{
	struct fuzzer *fuzzer = context;
	char events[256];

	for (int i = 0; i < 2500; i++) {
		int fd = fuzzer->fds[rand_r(&fuzzer->seed) % FUZZED_FILES];
		int choice = rand_r(&fuzzer->seed) % 100;

		if (choice < 2) {
			int fresh = open(STAGETRACE_NODE, O_RDWR | O_NONBLOCK);

			MUST(dup2(fresh, fd) == fd && !close(fresh));
		} else if (choice < 8) {
			MUST(read(fd, events, rand_r(&fuzzer->seed) % sizeof(events)) % 32 <= 0);
		} else if (choice < 9) {
			MUST(!exercise("%s", i % 2 ? "remove" : "task 300"));
			exercise("add garbage");
		} else {
			fuzzer_ioctl(fuzzer, fd);
		}
	}
	return NULL;
}

/* The run fails on anything in the kernel's log. Here we check that the calls went deep enough. */
TEST(seeded_random_calls_from_two_threads_leave_the_module_working)
{
	int fds[FUZZED_FILES];
	struct fuzzer fuzzers[] = { { 1, fds }, { 2, fds } };
	struct reader reader;
	pthread_t thread;

	load_afresh();
	ASSERT_EQ(0, module_load("stagetrace_exerciser", ""));
	for (int i = 0; i < FUZZED_FILES; i++)
		fds[i] = open(STAGETRACE_NODE, O_RDWR | O_NONBLOCK);
	ASSERT_EQ(0, pthread_create(&thread, NULL, fuzzer_run, &fuzzers[0]));
	fuzzer_run(&fuzzers[1]);
	pthread_join(thread, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		EXPECT_GT(fuzzers[0].successes[i] + fuzzers[1].successes[i], 0);
	for (int i = 0; i < FUZZED_FILES; i++)
		close(fds[i]);

	reader =
		reader_start_with((struct stagetrace_start){ .devices = 8, .memory = SMALL_RINGS });
	ASSERT_EQ(0, exercise("task 10"));
	reader_stop(&reader);
	EXPECT_EQ(10, reader_delivered(&reader));
	reader_close(&reader);
}

TEST_HARNESS_MAIN
