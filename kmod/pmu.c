// SPDX-License-Identifier: GPL-2.0
/*
 * CPU cycles, through perf. Writing the PMU's registers ourselves would be undone by idle states
 * and hotplug, and would corrupt perf's own counts.
 *
 * perf's generic cycles event belongs to one kind of core, and a module cannot list the kinds. But
 * an event that names a CPU gets that CPU's kind. So a thread has an event for each CPU.
 */
#include <linux/cpumask.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "clock.h"
#include "pmu.h"

#define MEASURE_NS (5 * NSEC_PER_MSEC)

struct st_pmu {
	unsigned int count;
	struct perf_event *events[];
};

/* A CPU without a PMU is left out, and a thread's time on it counts as missed. */
static struct st_pmu *st_pmu_open_on(const struct cpumask *cpus, struct task_struct *task,
				     bool user_only)
{
	struct st_pmu *pmu = kzalloc(struct_size(pmu, events, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	int cpu, err = -EOPNOTSUPP;

	if (!pmu)
		return ERR_PTR(-ENOMEM);
	for_each_cpu(cpu, cpus)
	{
		struct perf_event_attr attr = {
			.type = PERF_TYPE_HARDWARE,
			.size = sizeof(attr),
			.config = PERF_COUNT_HW_CPU_CYCLES,
			/* Never multiplexed: it counts everything, or fails where we can see it. */
			.pinned = 1,
			.exclude_kernel = user_only,
			.exclude_hv = user_only,
		};
		struct perf_event *event =
			perf_event_create_kernel_counter(&attr, cpu, task, NULL, NULL);

		if (event == ERR_PTR(-ENOENT))
			continue;
		err = PTR_ERR_OR_ZERO(event);
		if (err)
			break;
		pmu->events[pmu->count++] = event;
	}
	if (err) {
		st_pmu_close(pmu);
		return ERR_PTR(err);
	}
	return pmu;
}

struct st_pmu *st_pmu_open(int cpu, bool user_only)
{
	if (cpu < 0)
		return st_pmu_open_on(cpu_possible_mask, current, user_only);
	return st_pmu_open_on(cpumask_of(cpu), NULL, user_only);
}

void st_pmu_close(struct st_pmu *pmu)
{
	while (pmu && pmu->count)
		perf_event_release_kernel(pmu->events[--pmu->count]);
	kfree(pmu);
}

static bool st_pmu_lost_place(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR;
}

/* perf never tries a pinned event again once it has found no room. */
bool st_pmu_revive(struct st_pmu *pmu)
{
	bool lost = false;
	unsigned int i;

	for (i = 0; i < pmu->count; i++) {
		if (st_pmu_lost_place(pmu->events[i])) {
			perf_event_enable(pmu->events[i]);
			lost = true;
		}
	}
	return lost;
}

/*
 * At any moment one of the events should have been counting, so the time missed is the time enabled
 * minus the sum of their running times. The time enabled is that of the newest event, which is read
 * first, so that the time that this loop takes is never counted as missed.
 */
int st_pmu_read(struct st_pmu *pmu, struct st_pmu_reading *reading)
{
	u64 shortest = U64_MAX;
	unsigned int i;

	*reading = (struct st_pmu_reading){};
	for (i = pmu->count; i--;) {
		u64 enabled, running;

		reading->cycles += perf_event_read_value(pmu->events[i], &enabled, &running);
		reading->running += running;
		shortest = min(shortest, enabled);
		if (st_pmu_lost_place(pmu->events[i]))
			return -EBUSY;
	}
	reading->missed = shortest - min(shortest, reading->running);
	return 0;
}

/*
 * Spins, because an idle CPU stops its cycle counter. The caller does that itself and holds no
 * lock, so its cgroup pays for the time, and nobody else waits while it is throttled.
 */
static int st_pmu_measure_on(const struct cpumask *cpus, u64 *hz)
{
	struct st_pmu *pmu = st_pmu_open_on(cpus, current, false);
	struct st_pmu_reading before, after;
	u64 until;
	int err;

	if (IS_ERR(pmu))
		return PTR_ERR(pmu);
	err = st_pmu_read(pmu, &before);
	until = ktime_get_ns() + MEASURE_NS;
	while (!err && ktime_get_ns() < until)
		cond_resched();
	err = err ?: st_pmu_read(pmu, &after);
	st_pmu_close(pmu);
	if (err)
		return err;
	if (after.running == before.running || after.cycles == before.cycles)
		return -ENODATA;
	*hz = st_clock_scale(after.cycles - before.cycles, NSEC_PER_SEC,
			     after.running - before.running);
	return 0;
}

int st_pmu_measure_rate(int cpu, u64 *hz)
{
	cpumask_var_t home;
	int err = -ENODEV;

	if (cpu < 0)
		return st_pmu_measure_on(cpu_possible_mask, hz);
	if (!alloc_cpumask_var(&home, GFP_KERNEL))
		return -ENOMEM;
	cpumask_copy(home, &current->cpus_mask);
	if (!set_cpus_allowed_ptr(current, cpumask_of(cpu))) {
		err = st_pmu_measure_on(cpumask_of(cpu), hz);
		/* That fails if all of the caller's own CPUs have gone offline meanwhile. */
		if (set_cpus_allowed_ptr(current, home))
			set_cpus_allowed_ptr(current, cpu_possible_mask);
	}
	free_cpumask_var(home);
	return err;
}
