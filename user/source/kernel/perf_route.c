// SPDX-License-Identifier: MIT
/*
 * The route of kernel probes for kernels without eBPF: perf samples each hit into its CPU's ring,
 * with the trace event's record.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/perf_ring.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/kernel/route.h"
#include "uapi/kernel_probes.h"

#define RING_SIZE (512 << 10)
/* Above the kernel's PERF_MAX_TRACE_SIZE. */
#define LARGEST_SAMPLE (9 << 10)
#define CHECK_PERIOD (100 * NS_PER_MS)
/* The kernel's TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

struct sample {
	struct perf_event_header header;
	uint32_t process, thread;
	uint64_t time, period;
	uint32_t size;
	/* The event's record starts here. */
	uint16_t id;
	uint8_t flags, preemption;
	uint32_t task;
};

struct cpu {
	struct perf_route *route;
	int number;
	int fds[2]; /* -1 while it is offline */
	struct perf_ring ring;
	uint64_t enabled_for;
	/* The part of the events' count that was sampled, or is known to be lost. */
	uint64_t accounted;
	bool in_doubt; /* hits that came after the count was read may have hidden some of a loss */
};

struct perf_route {
	struct route base;
	struct route_settings settings;
	size_t ring_size;
	int64_t memory; /* of all CPUs' rings, as the budget has it */
	bool on;
	int64_t checked_at, checked_before;
	int cpu_count;
	struct cpu cpus[];
};

static struct perf_route *route_of(struct route *route)
{
	return container_of(route, struct perf_route, base);
}

static void cpu_close(struct cpu *cpu)
{
	perf_ring_unmap(&cpu->ring);
	for (int i = 0; i < 2; i++) {
		if (cpu->fds[i] >= 0)
			close(cpu->fds[i]);
		cpu->fds[i] = -1;
	}
	cpu->enabled_for = cpu->accounted = 0;
}

/* Leaves the site that failed in *@site. -ENODEV: the CPU is offline. */
static int cpu_open(struct cpu *cpu, const struct site **site)
{
	const struct perf_route *route = cpu->route;
	struct perf_event_attr attributes = {
		.sample_period = 1,
		/* Without the period, an event that counts more than 1 gives as many samples. */
		.sample_type =
			PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.disabled = 1,
		.watermark = 1,
		.wakeup_watermark = route->ring_size / 4,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int err = 0;

	for (int i = 0; !err && i < 2; i++) {
		*site = &route->settings.sites[i];
		cpu->fds[i] = site_open_event(*site, &attributes, cpu->number);
		err = MIN(cpu->fds[i], 0);
	}
	err = err ?: perf_ring_map(&cpu->ring, cpu->fds[0], route->ring_size);
	if (!err && (ioctl(cpu->fds[1], PERF_EVENT_IOC_SET_OUTPUT, cpu->fds[0]) ||
		     epoll_ctl(route->settings.poll_fd, EPOLL_CTL_ADD, cpu->fds[0],
			       &(struct epoll_event){ .events = EPOLLIN | EPOLLET })))
		err = -errno;
	if (err)
		cpu_close(cpu);
	return err;
}

/*
 * The end's site is enabled before the begin's and disabled after it, so that no frame is left
 * without its end.
 */
static void route_enable(struct route *base, bool on)
{
	struct perf_route *route = route_of(base);

	for (int step = 0; step < 2; step++)
		for (struct cpu *cpu = route->cpus; cpu < route->cpus + route->cpu_count; cpu++)
			if (cpu->ring.page)
				ioctl(cpu->fds[on ? !step : step],
				      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on && !route->on)
		route->checked_at = route->checked_before = clock_now();
	route->on = on;
}

static void cpu_take(void *context, const struct perf_event_header *header)
{
	const size_t start = offsetof(struct sample, id);
	const struct sample *sample = (const void *)header;
	struct cpu *cpu = context;
	const struct route_settings *settings = &cpu->route->settings;
	struct probe_hit hit = { 0 };

	if (header->type != PERF_RECORD_SAMPLE || header->size < start + 2 * sizeof(uint32_t))
		return;
	cpu->accounted += sample->period;
	hit.time = clock_from_kernel((int64_t)sample->time);
	hit.stack = KERNEL_TASK(sample->task, cpu->number);
	if (!(sample->flags & IN_INTERRUPT)) {
		hit.process = sample->process;
		hit.thread = sample->thread;
	}
	site_read(&settings->sites[sample->id != settings->sites[0].id],
		  (const uint8_t *)header + start, MIN(sample->size, header->size - start), &hit);
	settings->take(settings->context, &hit);
}

static bool cpu_drain(struct cpu *cpu)
{
	return perf_ring_read(&cpu->ring, MIN(LARGEST_SAMPLE, cpu->ring.size / 2), cpu_take, cpu);
}

/*
 * Read one CPU's ring, and count its losses. perf would report a loss only with that CPU's next
 * hit, so we compare the events' own counts with the samples that arrived.
 */
static void cpu_read(struct cpu *cpu)
{
	struct perf_route *route = cpu->route;
	uint64_t reading[2], count = 0;

	if (!cpu_drain(cpu) && !cpu->in_doubt)
		return;
	for (int i = 0; i < 2; i++)
		if (read(cpu->fds[i], reading, sizeof(reading)) == sizeof(reading))
			count += reading[0];
	cpu->in_doubt = cpu_drain(cpu) || count < cpu->accounted;
	if (count <= cpu->accounted)
		return;
	route->base.lost += count - cpu->accounted;
	cpu->accounted = count;
	cpu->in_doubt = true;
}

/*
 * When a CPU goes offline, perf stops its events for good, without notice. Detect that by their
 * enabled time no longer growing, and open them again.
 */
static void cpu_check(struct cpu *cpu)
{
	struct perf_route *route = cpu->route;
	const struct site *site;
	uint64_t reading[2];
	int err;

	if (cpu->ring.page && read(cpu->fds[0], reading, sizeof(reading)) == sizeof(reading) &&
	    reading[1] > cpu->enabled_for) {
		cpu->enabled_for = reading[1];
		return;
	}
	cpu_close(cpu);
	err = cpu_open(cpu, &site);
	if (err == -ENODEV)
		return;
	route_enable(&route->base, true);
	route->base.blind_since = route->checked_before;
}

static void route_read(struct route *base)
{
	struct perf_route *route = route_of(base);
	int64_t now = clock_now();
	bool checks = route->on && now - route->checked_at >= CHECK_PERIOD;

	for (struct cpu *cpu = route->cpus; cpu < route->cpus + route->cpu_count; cpu++) {
		if (cpu->ring.page)
			cpu_read(cpu);
		if (checks)
			cpu_check(cpu);
	}
	if (checks) {
		route->checked_before = route->checked_at;
		route->checked_at = clock_now();
	}
}

static void route_close(struct route *base)
{
	struct perf_route *route = route_of(base);

	for (int i = 0; i < route->cpu_count; i++)
		cpu_close(&route->cpus[i]);
	memory_budget_return_ring(route->settings.budget, route->memory);
	free(route);
}

int perf_route_open(struct route **result, const struct route_settings *settings,
		    struct error *error)
{
	int count = (int)sysconf(_SC_NPROCESSORS_CONF);
	struct perf_route *route = calloc(1, sizeof(*route) + count * sizeof(*route->cpus));
	const struct site *site;

	if (!route)
		return error_no_memory(error);
	route->base =
		(struct route){ .enable = route_enable, .read = route_read, .close = route_close };
	route->settings = *settings;
	route->ring_size = getpagesize();
	route->memory = memory_budget_take_ring(
		settings->budget, MIN((int64_t)RING_SIZE * count, settings->size), settings->most);
	while ((int64_t)route->ring_size * 2 <= route->memory / count)
		route->ring_size *= 2;
	*result = &route->base;
	while (route->cpu_count < count) {
		struct cpu *cpu = &route->cpus[route->cpu_count];
		int err;

		*cpu = (struct cpu){ .route = route,
				     .number = route->cpu_count++,
				     .fds = { -1, -1 } };
		err = cpu_open(cpu, &site);
		if (err && err != -ENODEV)
			return site_fail(site, err, error);
	}
	return 0;
}
