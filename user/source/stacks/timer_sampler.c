// SPDX-License-Identifier: MIT
/*
 * The CPU sampler for systems that forbid perf events: the recorder's side of uapi/stack_table.h. A
 * program may write anything into the table, so nothing in it is trusted.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "sdk/layout.h"
#include "sdk/private.h"
#include "source/stacks/cpu_sampler.h"

#define RECLAIM_PERIOD NS_PER_S
#define MAX_PERIODS 1000

#ifdef __x86_64__
#define REGISTER_COUNT (STACK_FP + 1)
#elif defined(__aarch64__)
#define REGISTER_COUNT (STACK_LINK + 1)
#else
#define REGISTER_COUNT STACK_REGISTER_COUNT
#endif

struct timer_sampler {
	struct cpu_sampler base;
	struct stack_table *table;
	int fd;
	int64_t period, reclaim_at;
	uint32_t filled; /* the table's count, as it was before the latest drain */
};

static int sampler_attach(struct cpu_sampler *base, pid_t pid, struct captures *captures)
{
	store_relaxed(&container_of(base, struct timer_sampler, base)->table->state,
		      STACK_TABLE_ON);
	return 0;
}

static void slot_take(const struct timer_sampler *sampler, const struct stack_slot *slot,
		      struct captures *captures)
{
	uint32_t periods = load_relaxed(&slot->periods), size = load_relaxed(&slot->size);
	struct capture head = { .kind = CAPTURE_RUNNING,
				.pid = (pid_t)slot->owner,
				.thread = (pid_t)slot->thread,
				.time = slot->time,
				.weight = MIN(periods, MAX_PERIODS) * sampler->period,
				.is_partial = size >= STACK_COPY_SIZE,
				.registers.known = REGISTER_BIT(REGISTER_COUNT) - 1 };

	for (int i = 0; i < REGISTER_COUNT; i++)
		head.registers.values[i] = slot->registers[i];
	captures_add(captures, &head, slot->copy, MIN(size, STACK_COPY_SIZE));
}

static void sampler_drain(struct cpu_sampler *base, struct captures *captures)
{
	struct timer_sampler *sampler = container_of(base, struct timer_sampler, base);
	struct stack_table *table = sampler->table;
	uint32_t lost = __atomic_exchange_n(&table->lost, 0, __ATOMIC_RELAXED);
	int64_t now = clock_now();
	bool reclaims = now >= sampler->reclaim_at;

	store_relaxed(&sampler->filled, load_relaxed(&table->filled));
	for (struct stack_slot *slot = table->slots; slot < table->slots + STACK_SLOTS; slot++) {
		pid_t owner = (pid_t)load_relaxed(&slot->owner);

		if (!owner)
			continue;
		/* A process may end while one of its threads is filling a slot. */
		if (load_acquire(&slot->is_full))
			slot_take(sampler, slot, captures);
		else if (!reclaims || (owner > 0 && (!kill(owner, 0) || errno != ESRCH)))
			continue;
		store_relaxed(&slot->is_full, 0);
		store_release(&slot->owner, 0);
	}
	if (reclaims)
		sampler->reclaim_at = now + RECLAIM_PERIOD;
	if (lost)
		captures_add(
			captures,
			&(struct capture){ .kind = CAPTURE_LOST, .weight = lost * sampler->period },
			NULL, 0);
}

static void sampler_wait(struct cpu_sampler *base, int64_t ns, bool eager)
{
	struct timer_sampler *sampler = container_of(base, struct timer_sampler, base);
	/* SYS_futex takes two longs, even where time_t is wider. */
	long timeout[] = { (long)(ns / NS_PER_S), (long)(ns % NS_PER_S) };

	store_relaxed(&sampler->table->wakes, eager);
	if (eager)
		syscall(SYS_futex, &sampler->table->filled, FUTEX_WAIT,
			load_relaxed(&sampler->filled), timeout);
	else
		nanosleep(&(struct timespec){ timeout[0], timeout[1] }, NULL);
}

static void sampler_close(struct cpu_sampler *base)
{
	struct timer_sampler *sampler = container_of(base, struct timer_sampler, base);

	store_relaxed(&sampler->table->state, STACK_TABLE_OVER);
	munmap(sampler->table, sizeof(*sampler->table));
	close(sampler->fd);
	free(sampler);
}

/*
 * On a CPU without ticks, user time is also added up on the way into the kernel. A timer could then
 * go off inside a system call, and interrupt it.
 */
static bool machine_is_tickless(void)
{
	int fd = open("/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
	char first = 0;

	if (fd < 0)
		return false;
	if (read(fd, &first, 1) < 0)
		first = 0;
	close(fd);
	return first >= '0' && first <= '9';
}

int timer_sampler_open(struct cpu_sampler **opened, int64_t period,
		       char variable[TIMER_SAMPLER_VARIABLE_SIZE])
{
	struct timer_sampler *sampler;
	struct stack_table *table;
	int fd;

	if (machine_is_tickless())
		return -EOPNOTSUPP;
	fd = stagetrace__memfd_new(STACK_TABLE_NAME, sizeof(*table));
	if (fd < 0)
		return -ENOMEM;
	table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	sampler = table == MAP_FAILED ? NULL : malloc(sizeof(*sampler));
	if (!sampler) {
		if (table != MAP_FAILED)
			munmap(table, sizeof(*table));
		close(fd);
		return -ENOMEM;
	}
	table->magic = STACK_TABLE_MAGIC;
	table->period = period;
	*sampler = (struct timer_sampler){
		{ sampler_attach, sampler_drain, sampler_wait, sampler_close }, table, fd, period
	};
	snprintf(variable, TIMER_SAMPLER_VARIABLE_SIZE, STACK_TABLE_VARIABLE "=/proc/%d/fd/%d",
		 getpid(), fd);
	*opened = &sampler->base;
	return 0;
}
