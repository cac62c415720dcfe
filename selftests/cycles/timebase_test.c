// SPDX-License-Identifier: MIT
/* The library's timebase. This runs here and in every guest. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <stagetrace.h>

#include "kselftest_harness.h"

#include "base/util.h"
#include "model/clock.h"

static stagetrace_cycles_t *timebase_open(void)
{
	stagetrace_cycles_t *counter;

	if (stagetrace_cycles_open(&counter, "timebase"))
		abort();
	return counter;
}

static uint64_t count(stagetrace_cycles_t *counter)
{
	uint64_t cycles;

	if (stagetrace_cycles_read(counter, &cycles))
		abort();
	return cycles;
}

TEST(it_runs_at_its_frequency)
{
	stagetrace_cycles_t *counter = timebase_open();
	int64_t outer, inner, counted;
	const char *origin;
	uint64_t hz;

	ASSERT_EQ(0, stagetrace_cycles_frequency(counter, &hz, &origin));
	EXPECT_STRNE("unknown", origin);
	outer = clock_now();
	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 1));
	inner = clock_now();
	usleep(100000);
	inner = clock_now() - inner;
	counted = (double)count(counter) * NS_PER_S / (double)hz;
	outer = clock_now() - outer;
	EXPECT_GE(counted, inner - inner / 100);
	EXPECT_LE(counted, outer + outer / 100);
	stagetrace_cycles_close(counter);
}

TEST(enable_and_reset_are_apart_and_the_count_is_kept_while_disabled)
{
	stagetrace_cycles_t *counter = timebase_open(), *other = timebase_open();
	uint64_t kept;

	ASSERT_EQ(0, stagetrace_cycles_enable(other, 1));
	usleep(2000);
	EXPECT_EQ(0, count(counter));
	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 1));
	usleep(2000);
	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 1));
	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 0));
	kept = count(counter);
	EXPECT_GT(kept, 0);
	usleep(2000);
	EXPECT_EQ(kept, count(counter));

	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 1));
	usleep(2000);
	EXPECT_GT(count(counter), kept);
	ASSERT_EQ(0, stagetrace_cycles_reset(counter));
	usleep(2000);
	EXPECT_GT(count(counter), 0);
	ASSERT_EQ(0, stagetrace_cycles_enable(counter, 0));
	ASSERT_EQ(0, stagetrace_cycles_reset(counter));
	EXPECT_EQ(0, count(counter));
	EXPECT_GT(count(other), kept);
	stagetrace_cycles_close(counter);
	stagetrace_cycles_close(other);
}

static void *meddle(void *counter)
{
	for (int i = 0; i < 20000; i++) {
		stagetrace_cycles_enable(counter, i % 3);
		if (i % 5 == 0)
			stagetrace_cycles_reset(counter);
	}
	return NULL;
}

/* A race between a read and a reset would show as a count near 2^63. */
TEST(a_shared_counter_never_exceeds_one_that_ran_throughout)
{
	stagetrace_cycles_t *shared = timebase_open(), *whole = timebase_open();
	pthread_t threads[2];

	ASSERT_EQ(0, stagetrace_cycles_enable(whole, 1));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, meddle, shared));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		while (pthread_tryjoin_np(threads[i], NULL)) {
			uint64_t part = count(shared);

			ASSERT_LE(part, count(whole));
		}
	}
	stagetrace_cycles_close(shared);
	stagetrace_cycles_close(whole);
}

/* Reads the counter, or without one the system's clock, where any system call is fatal. */
static bool reads_with_no_system_call(stagetrace_cycles_t *counter)
{
	struct sock_filter only_exit[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { ARRAY_SIZE(only_exit), only_exit };
	pid_t child = fork();
	int status;

	if (!child) {
		uint64_t cycles;

		status = prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
			 prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
		if (counter)
			status = status || stagetrace_cycles_enable(counter, 1) ||
				 stagetrace_cycles_reset(counter) ||
				 stagetrace_cycles_read(counter, &cycles);
		else
			clock_now();
		syscall(SYS_exit_group, status);
	}
	return waitpid(child, &status, 0) == child && !status;
}

TEST(reading_it_takes_no_system_call)
{
	stagetrace_cycles_t *counter = timebase_open();
	bool silent = reads_with_no_system_call(counter);
	const char *origin = "";
	uint64_t hz;

	stagetrace_cycles_frequency(counter, &hz, &origin);
	stagetrace_cycles_close(counter);
	if (prctl(PR_GET_SECCOMP) < 0)
		SKIP(return, "this kernel lacks CONFIG_SECCOMP");
	if (!strcmp(origin, "clock") && !reads_with_no_system_call(NULL))
		SKIP(return, "this machine has no steady counter that user mode can read");
	EXPECT_TRUE(silent);
}

TEST(a_bad_name_or_pointer_is_an_error)
{
	stagetrace_cycles_t *counter = (void *)1;
	uint64_t value = 7;

	EXPECT_LT(stagetrace_cycles_open(&counter, "no such counter"), 0);
	EXPECT_EQ(NULL, counter);
	EXPECT_EQ(-EINVAL, stagetrace_cycles_open(&counter, NULL));
	EXPECT_EQ(-EINVAL, stagetrace_cycles_enable(NULL, 1));
	EXPECT_EQ(-EINVAL, stagetrace_cycles_read(NULL, &value));
	EXPECT_EQ(-EINVAL, stagetrace_cycles_frequency(NULL, &value, NULL));
	EXPECT_EQ(7, value);
	stagetrace_cycles_close(NULL);
}

TEST_HARNESS_MAIN
