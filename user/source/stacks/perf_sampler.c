// SPDX-License-Identifier: MIT
/*
 * The CPU sampler that uses perf events. Each thread that exists at the start gets an event on each
 * CPU, which its new threads and its children inherit. All the events of one CPU write to one ring.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/perf_ring.h"
#include "base/proc.h"
#include "base/table.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/stacks/cpu_sampler.h"

/* A ring holds this much time of samples from a busy CPU, if the limit on locked memory allows. */
#define RING_TIME (250 * NS_PER_MS)
#define LARGEST_RING (8 << 20)
#define SMALLEST_RING (128 << 10)
/* In a smaller ring than this, each sample gets only half as much of its stack. */
#define AMPLE_RING (1 << 20)
#define MAX_KNOWN 65536
#define MAX_ATTACH_ROUNDS 4

/* The sampled registers, in the order of the kernel's numbers, which is their order in a sample. */
static const struct {
	uint8_t number, name;
} sampled_registers[] = {
#if defined(__x86_64__)
	{ 6, STACK_FP },
	{ 7, STACK_SP },
	{ 8, STACK_PC },
#elif defined(__aarch64__)
	{ 29, STACK_FP },
	{ 30, STACK_LINK },
	{ 31, STACK_SP },
	{ 32, STACK_PC },
#else
	{ 7, STACK_THUMB_FP }, { 11, STACK_FP }, { 13, STACK_SP },
	{ 14, STACK_LINK },    { 15, STACK_PC },
#endif
};

struct sample_record {
	struct perf_event_header header;
	uint32_t pid, thread;
	uint64_t time;
	uint64_t id; /* of the event that was opened, also if this one is inherited from it */
	uint64_t abi;
	/*
	 * Unless @abi is none, the registers. Then the size of the space for the stack, that space,
	 * and how much of it was filled.
	 */
	uint64_t words[];
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, thread, parent_thread;
	uint64_t time;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct cpu {
	int number;
	struct perf_ring ring;
};

struct perf_sampler {
	struct cpu_sampler base;
	int64_t period;
	size_t copy_size; /* how much of its stack each sample holds */
	struct cpu *cpus;
	struct pollfd *rings; /* one for each CPU */
	size_t cpu_count;
	struct pollfd *events;
	size_t event_count, event_capacity;
	struct table attached; /* the threads that have events, of their own or inherited */
	struct table
		sources; /* by thread and CPU, the id of the event that its samples come from */

	/* The state of the current attach or drain, for its callbacks. */
	struct captures *captures;
	size_t cpu;
	int status;
	bool found_thread;
};

static int event_open(const struct perf_sampler *sampler, pid_t thread, int cpu, bool samples)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = !sampler->base.sees_kernel,
					      .exclude_hv = 1,
					      .use_clockid = 1,
					      .clockid = CLOCK_MONOTONIC };
	int fd;

	if (samples) {
		attributes.config = PERF_COUNT_SW_TASK_CLOCK;
		attributes.sample_period = sampler->period;
		attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
					 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attributes.sample_stack_user = sampler->copy_size;
		attributes.inherit = attributes.task = 1;
		attributes.wakeup_events = 1;
		for (size_t i = 0; i < ARRAY_SIZE(sampled_registers); i++)
			attributes.sample_regs_user |= 1ULL << sampled_registers[i].number;
	}
	fd = (int)syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Records of threads' exits may be lost, so a table that has grown too large is emptied. */
static void known_put(struct table *table, uint64_t key, uintptr_t value)
{
	if (table->count >= MAX_KNOWN)
		table_release(table);
	table_put(table, key, (void *)value);
}

static uint64_t source_key(uint32_t thread, size_t cpu)
{
	return (uint64_t)thread << 32 | cpu;
}

/*
 * A thread that starts just as its process is attached may get two events, its own and an inherited
 * one. Only the samples of the first that is seen are kept.
 */
static bool sample_is_repeat(struct perf_sampler *sampler, const struct sample_record *record)
{
	uint64_t key = source_key(record->thread, sampler->cpu);
	uintptr_t id = (uintptr_t)table_get(&sampler->sources, key);

	if (!id)
		known_put(&sampler->sources, key, record->id);
	return id && id != (uintptr_t)record->id;
}

static void sample_take(struct perf_sampler *sampler, const struct sample_record *record)
{
	struct capture head = { .kind = CAPTURE_RUNNING,
				.pid = (pid_t)record->pid,
				.thread = (pid_t)record->thread,
				.time = clock_from_kernel((int64_t)record->time),
				.weight = sampler->period };
	const uint64_t *room = record->words + ARRAY_SIZE(sampled_registers);
	size_t size = 0;

	if (sample_is_repeat(sampler, record))
		return;
	if (record->abi ==
	    (sizeof(long) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32)) {
		for (size_t i = 0; i < ARRAY_SIZE(sampled_registers); i++) {
			head.registers.values[sampled_registers[i].name] = record->words[i];
			head.registers.known |= REGISTER_BIT(sampled_registers[i].name);
		}
		size = *room ? room[1 + *room / sizeof(*room)] : 0;
		head.is_partial = size && size == *room;
	}
	captures_add(sampler->captures, &head, room + 1, size);
}

static void task_take(struct perf_sampler *sampler, const struct task_record *record)
{
	if (record->header.type == PERF_RECORD_EXIT) {
		table_remove(&sampler->attached, record->thread);
		for (size_t cpu = 0; cpu < sampler->cpu_count; cpu++)
			table_remove(&sampler->sources, source_key(record->thread, cpu));
		return;
	}
	known_put(&sampler->attached, record->thread, true);
	if (record->pid == record->parent_pid)
		captures_add(sampler->captures,
			     &(struct capture){ .kind = CAPTURE_NEW_THREAD,
						.pid = (pid_t)record->pid,
						.thread = (pid_t)record->parent_thread,
						.child = (pid_t)record->thread,
						.time = clock_from_kernel((int64_t)record->time) },
			     NULL, 0);
}

static void record_take(void *context, const struct perf_event_header *record)
{
	struct perf_sampler *sampler = context;
	const struct lost_record *lost = (const void *)record;

	if (record->type == PERF_RECORD_SAMPLE)
		sample_take(sampler, (const void *)record);
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		task_take(sampler, (const void *)record);
	else if (record->type == PERF_RECORD_LOST)
		captures_add(sampler->captures,
			     &(struct capture){ .kind = CAPTURE_LOST,
						.weight = (int64_t)lost->count * sampler->period },
			     NULL, 0);
}

static void sampler_drain(struct cpu_sampler *base, struct captures *captures)
{
	struct perf_sampler *sampler = container_of(base, struct perf_sampler, base);

	sampler->captures = captures;
	for (sampler->cpu = 0; sampler->cpu < sampler->cpu_count; sampler->cpu++)
		perf_ring_read(&sampler->cpus[sampler->cpu].ring, 0, record_take, sampler);
}

static int thread_attach_on(struct perf_sampler *sampler, pid_t thread, size_t cpu)
{
	int fd = event_open(sampler, thread, sampler->cpus[cpu].number, true), err = 0;

	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings[cpu].fd))
		err = -errno;
	err = err   ?:
		      array_reserve(sampler->events, sampler->event_capacity,
				    sampler->event_count + 1);
	if (err)
		close(fd);
	else
		sampler->events[sampler->event_count++] = (struct pollfd){ .fd = fd };
	return err;
}

static void thread_attach(void *context, pid_t thread)
{
	struct perf_sampler *sampler = context;
	int err = 0;

	/* The record that says that it has inherited events may have arrived only now. */
	sampler_drain(&sampler->base, sampler->captures);
	if (sampler->status || table_get(&sampler->attached, thread))
		return;
	for (size_t cpu = 0; cpu < sampler->cpu_count && !err; cpu++)
		err = thread_attach_on(sampler, thread, cpu);
	sampler->status = err == -ESRCH ? 0 : err;
	sampler->found_thread |= !err;
	if (!err)
		known_put(&sampler->attached, thread, true);
}

/* An event reports POLLHUP when its thread has ended, and so have all that inherited the event. */
static void sampler_close_ended(struct perf_sampler *sampler)
{
	size_t kept = 0;

	if (poll(sampler->events, sampler->event_count, 0) <= 0)
		return;
	for (size_t i = 0; i < sampler->event_count; i++) {
		if (sampler->events[i].revents & POLLHUP)
			close(sampler->events[i].fd);
		else
			sampler->events[kept++] = sampler->events[i];
	}
	sampler->event_count = kept;
}

/* A thread that has yet to be attached may start another, so the list is read until none is new. */
static int sampler_attach(struct cpu_sampler *base, pid_t pid, struct captures *captures)
{
	struct perf_sampler *sampler = container_of(base, struct perf_sampler, base);
	char directory[32];

	sampler_close_ended(sampler);
	snprintf(directory, sizeof(directory), "/proc/%d/task", pid);
	sampler->captures = captures;
	sampler->status = 0;
	sampler->found_thread = true;
	for (int round = 0; round < MAX_ATTACH_ROUNDS && sampler->found_thread; round++) {
		sampler->found_thread = false;
		proc_list(directory, thread_attach, sampler);
	}
	return sampler->status;
}

static void sampler_wait(struct cpu_sampler *base, int64_t ns, bool eager)
{
	struct perf_sampler *sampler = container_of(base, struct perf_sampler, base);

	ppoll(sampler->rings, eager ? sampler->cpu_count : 0,
	      &(struct timespec){ ns / NS_PER_S, ns % NS_PER_S }, NULL);
}

static void rings_close(struct perf_sampler *sampler)
{
	for (; sampler->cpu_count; sampler->cpu_count--) {
		perf_ring_unmap(&sampler->cpus[sampler->cpu_count - 1].ring);
		close(sampler->rings[sampler->cpu_count - 1].fd);
	}
}

/*
 * The rings belong to dummy events on the recorder itself, so that they outlive any thread of the
 * program.
 */
static int rings_open(struct perf_sampler *sampler, int possible, size_t size)
{
	int err = 0;

	for (int number = 0; number < possible && !err; number++) {
		int fd = event_open(sampler, 0, number, false);

		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return fd;
		sampler->cpus[sampler->cpu_count] = (struct cpu){ .number = number };
		sampler->rings[sampler->cpu_count] = (struct pollfd){ fd, POLLIN, 0 };
		err = perf_ring_map(&sampler->cpus[sampler->cpu_count++].ring, fd, size);
	}
	return err;
}

static void sampler_close(struct cpu_sampler *base)
{
	struct perf_sampler *sampler = container_of(base, struct perf_sampler, base);

	while (sampler->event_count)
		close(sampler->events[--sampler->event_count].fd);
	rings_close(sampler);
	table_release(&sampler->attached);
	table_release(&sampler->sources);
	free(sampler->events);
	free(sampler->cpus);
	free(sampler->rings);
	free(sampler);
}

/* Whether we may sample at all, and whether in the kernel too. */
static int sampler_probe(struct perf_sampler *sampler)
{
	int fd;

	sampler->base.sees_kernel = true;
	fd = event_open(sampler, 0, -1, true);
	if (fd == -EACCES || fd == -EPERM) {
		sampler->base.sees_kernel = false;
		fd = event_open(sampler, 0, -1, true);
	}
	return fd < 0 ? fd : close(fd);
}

int perf_sampler_open(struct cpu_sampler **opened, int64_t period, struct memory_budget *budget)
{
	struct perf_sampler *sampler = calloc(1, sizeof(*sampler));
	int possible = (int)sysconf(_SC_NPROCESSORS_CONF), err;
	size_t size = AMPLE_RING;

	if (!sampler)
		return -ENOMEM;
	sampler->base =
		(struct cpu_sampler){ sampler_attach, sampler_drain, sampler_wait, sampler_close };
	sampler->period = period;
	sampler->copy_size = STACK_COPY_SIZE;
	sampler->cpus = calloc(possible, sizeof(*sampler->cpus));
	sampler->rings = calloc(possible, sizeof(*sampler->rings));
	err = sampler->cpus && sampler->rings ? sampler_probe(sampler) : -ENOMEM;
	while (size < LARGEST_RING && (int64_t)size < RING_TIME / period * STACK_COPY_SIZE)
		size *= 2;
	if (!err) {
		sampler->base.ring_bytes =
			memory_budget_take_ring(budget, (int64_t)size * possible, 0.5);
		while (size > SMALLEST_RING && (int64_t)size * possible > sampler->base.ring_bytes)
			size /= 2;
	}
	while (!err && (err = rings_open(sampler, possible, size)) && size > SMALLEST_RING) {
		rings_close(sampler);
		size /= 2;
		err = 0;
	}
	if (!err) {
		sampler->copy_size = size < AMPLE_RING ? STACK_COPY_SIZE / 2 : STACK_COPY_SIZE;
		sampler->base.ring_time = (int64_t)(size / sampler->copy_size) * period;
		*opened = &sampler->base;
		return 0;
	}
	memory_budget_return_ring(budget, sampler->base.ring_bytes);
	sampler_close(&sampler->base);
	return err;
}
