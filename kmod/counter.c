// SPDX-License-Identifier: GPL-2.0
/*
 * A cycle counter as one open file sees it. The hardware runs free and is never written. Enable,
 * disable and reset act on our own total, so two users cannot disturb each other.
 *
 * Locks nest in this order: the CPU hotplug lock, a counter's lock, then perf's or a device's.
 * Opening or closing a thread's perf event can take the hotplug lock, so that is done unlocked.
 */
#include <linux/bits.h>
#include <linux/capability.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/slab.h>

#include "clock.h"
#include "counter.h"
#include "device.h"
#include "pmu.h"
#include "registry.h"
#include "timebase.h"

/* How stale a device's count may be, as when its firmware publishes it now and then. */
#define MAX_LAG (10 * NSEC_PER_MSEC)

struct st_counter {
	u32 kind;
	struct mutex lock;
	bool enabled;
	bool incomplete; /* cycles went uncounted since the last reset */
	u64 total;
	u64 last; /* the hardware's value when ->total was last brought up to date */
	u64 mask;

	struct st_timebase timebase;

	int cpu; /* or -1, for a thread */
	bool user_only;
	struct st_pmu *pmu; /* NULL while the CPU is offline */
	int pmu_error; /* why @pmu could not be opened when the CPU came back */
	u64 missed;
	struct hlist_node hotplug;

	struct stagetrace_device *device;
	u64 wrap_ns;
	u64 last_time;
	struct delayed_work widen;
};

static enum cpuhp_state hotplug_state;

static int st_counter_sample_pmu(struct st_counter *counter, u64 *value, bool *complete)
{
	struct st_pmu_reading reading;
	int err;

	*value = counter->last;
	if (!counter->pmu)
		return counter->pmu_error;
	if (st_pmu_revive(counter->pmu) && counter->enabled)
		counter->incomplete = true;
	err = st_pmu_read(counter->pmu, &reading);
	if (err)
		return err;
	/* A thread may visit a core that has no PMU. */
	*complete = reading.missed <= counter->missed;
	counter->missed = reading.missed;
	*value = reading.cycles;
	return 0;
}

static int st_counter_sample_device(struct st_counter *counter, u64 *value, bool *complete)
{
	u64 before = ktime_get_ns();
	int err = st_device_read_cycles(counter->device, value);
	u64 elapsed = ktime_get_ns() - counter->last_time;
	u64 most;

	if (err)
		return err;
	/* A counter that was reset, as by a power cycle, seems to have run impossibly fast. */
	most = st_clock_scale(elapsed + elapsed / 16 + MAX_LAG, counter->device->cycles_hz,
			      NSEC_PER_SEC);
	*complete =
		elapsed < counter->wrap_ns && ((*value - counter->last) & counter->mask) <= most;
	counter->last_time = before;
	return 0;
}

static int st_counter_update(struct st_counter *counter)
{
	bool complete = true;
	int err = 0;
	u64 value;

	lockdep_assert_held(&counter->lock);
	if (counter->kind == STAGETRACE_COUNTER_TIMEBASE)
		value = counter->timebase.read();
	else if (counter->kind == STAGETRACE_COUNTER_DEVICE)
		err = st_counter_sample_device(counter, &value, &complete);
	else
		err = st_counter_sample_pmu(counter, &value, &complete);
	if (err)
		return err;
	if (counter->enabled) {
		counter->total += (value - counter->last) & counter->mask;
		counter->incomplete |= !complete;
	}
	counter->last = value;
	return 0;
}

/* Read a device's counter at least four times in each wrap period, so that no wrap is missed. */
static void st_counter_queue_widen(struct st_counter *counter)
{
	if (counter->enabled && counter->device)
		queue_delayed_work(
			st_workqueue, &counter->widen,
			nsecs_to_jiffies(min_t(u64, counter->wrap_ns / 4, NSEC_PER_SEC)));
}

static void st_counter_widen(struct work_struct *work)
{
	struct st_counter *counter = container_of(work, struct st_counter, widen.work);

	mutex_lock(&counter->lock);
	if (st_counter_update(counter) != -ENODEV)
		st_counter_queue_widen(counter);
	mutex_unlock(&counter->lock);
}

/*
 * perf ends a CPU's events for good when it goes offline, so a new one is opened each time that it
 * comes online.
 */
static int st_counter_cpu_up(unsigned int cpu, struct hlist_node *node)
{
	struct st_counter *counter = container_of(node, struct st_counter, hotplug);

	mutex_lock(&counter->lock);
	if (cpu == counter->cpu && !counter->pmu) {
		struct st_pmu *pmu = st_pmu_open(cpu, counter->user_only);

		counter->pmu_error = PTR_ERR_OR_ZERO(pmu);
		counter->pmu = IS_ERR(pmu) ? NULL : pmu;
		counter->last = 0;
		counter->missed = 0;
	}
	mutex_unlock(&counter->lock);
	return 0;
}

static int st_counter_cpu_down(unsigned int cpu, struct hlist_node *node)
{
	struct st_counter *counter = container_of(node, struct st_counter, hotplug);

	mutex_lock(&counter->lock);
	if (cpu == counter->cpu) {
		if (st_counter_update(counter) && counter->enabled)
			counter->incomplete = true;
		st_pmu_close(counter->pmu);
		counter->pmu = NULL;
		counter->pmu_error = 0;
	}
	mutex_unlock(&counter->lock);
	return 0;
}

static int st_counter_open_cpu(struct st_counter *counter, u32 cpu)
{
	int err;

	if (!perfmon_capable())
		return -EACCES;
	if (cpu >= nr_cpu_ids)
		return -ENODEV;
	counter->cpu = cpu;
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &counter->hotplug);
	if (err)
		return err;

	cpus_read_lock();
	if (cpu_online(cpu))
		err = st_counter_cpu_up(cpu, &counter->hotplug) ?: counter->pmu_error;
	else
		err = -ENODEV;
	cpus_read_unlock();
	return err;
}

static int st_counter_open_task(struct st_counter *counter)
{
	struct st_pmu *pmu;

	if (!counter->user_only && !perfmon_capable())
		return -EACCES;
	pmu = st_pmu_open(-1, counter->user_only);
	if (IS_ERR(pmu))
		return PTR_ERR(pmu);
	counter->pmu = pmu;
	return 0;
}

static int st_counter_open_device(struct st_counter *counter, u32 id)
{
	static struct lock_class_key device_counter_key;
	struct stagetrace_device *device = st_registry_get(id);

	if (!device)
		return -ENODEV;
	counter->device = device;
	/* A lock class of its own, since a driver's callbacks may take the hotplug lock. */
	lockdep_set_class(&counter->lock, &device_counter_key);
	if (!device->cycles_hz)
		return -EOPNOTSUPP;
	counter->mask = GENMASK_ULL(device->cycles_bits - 1, 0);
	counter->wrap_ns = st_clock_scale(counter->mask, NSEC_PER_SEC, device->cycles_hz);
	return 0;
}

static int st_counter_open_kind(struct st_counter *counter, u32 index)
{
	switch (counter->kind) {
	case STAGETRACE_COUNTER_TIMEBASE:
		counter->timebase = st_timebase_choose();
		return index || counter->user_only ? -EINVAL : 0;
	case STAGETRACE_COUNTER_TASK:
		return index ? -EINVAL : st_counter_open_task(counter);
	case STAGETRACE_COUNTER_CPU:
		return st_counter_open_cpu(counter, index);
	case STAGETRACE_COUNTER_DEVICE:
		return counter->user_only ? -EINVAL : st_counter_open_device(counter, index);
	default:
		return -EINVAL;
	}
}

struct st_counter *st_counter_open(const struct stagetrace_counter_open *request)
{
	struct st_counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
	int err;

	if (!counter)
		return ERR_PTR(-ENOMEM);
	counter->kind = request->kind;
	counter->user_only = request->flags & STAGETRACE_COUNTER_USER_ONLY;
	counter->mask = U64_MAX;
	counter->cpu = -1;
	mutex_init(&counter->lock);
	INIT_DELAYED_WORK(&counter->widen, st_counter_widen);

	err = st_counter_open_kind(counter, request->index);
	if (err) {
		st_counter_close(counter);
		return ERR_PTR(err);
	}
	return counter;
}

void st_counter_close(struct st_counter *counter)
{
	if (!counter)
		return;
	if (!hlist_unhashed(&counter->hotplug))
		cpuhp_state_remove_instance_nocalls(hotplug_state, &counter->hotplug);
	cancel_delayed_work_sync(&counter->widen);
	st_pmu_close(counter->pmu);
	st_device_put(counter->device);
	kfree(counter);
}

int st_counter_enable(struct st_counter *counter, bool enable)
{
	int err;

	mutex_lock(&counter->lock);
	err = st_counter_update(counter);
	if (!err) {
		counter->enabled = enable;
		st_counter_queue_widen(counter);
	}
	mutex_unlock(&counter->lock);
	return err;
}

int st_counter_reset(struct st_counter *counter)
{
	int err;

	mutex_lock(&counter->lock);
	err = st_counter_update(counter);
	if (!err) {
		counter->total = 0;
		counter->incomplete = false;
	}
	mutex_unlock(&counter->lock);
	return err;
}

int st_counter_read(struct st_counter *counter, u64 *cycles)
{
	int err;

	mutex_lock(&counter->lock);
	err = st_counter_update(counter);
	if (!err && counter->incomplete)
		err = -ENODATA;
	*cycles = counter->total;
	mutex_unlock(&counter->lock);
	return err;
}

int st_counter_frequency(struct st_counter *counter, u64 *hz, u32 *origin)
{
	switch (counter->kind) {
	case STAGETRACE_COUNTER_TIMEBASE:
		*hz = counter->timebase.hz;
		*origin = counter->timebase.origin;
		return 0;
	case STAGETRACE_COUNTER_DEVICE:
		*hz = counter->device->cycles_hz;
		*origin = STAGETRACE_ORIGIN_DRIVER;
		return st_device_has_cycles(counter->device) ? 0 : -ENODEV;
	default:
		*origin = STAGETRACE_ORIGIN_MEASURED;
		return st_pmu_measure_rate(counter->cpu, hz);
	}
}

int st_counter_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "stagetrace/counter:online",
					    st_counter_cpu_up, st_counter_cpu_down);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void st_counter_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
