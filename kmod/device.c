// SPDX-License-Identifier: GPL-2.0
/*
 * One traced device.
 *
 * An emitter walks ->taps with interrupts off, which makes it an RCU reader, in an NMI too. So a
 * tap and its session may be freed a grace period after the tap left the list.
 *
 * A tap connects the device to one session. The driver sees a single recording: it is started when
 * the first tap is added, and stopped when the last is removed.
 */
#include <linux/bits.h>
#include <linux/export.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "buffer.h"
#include "callback.h"
#include "clock.h"
#include "device.h"
#include "event.h"
#include "session.h"

#define DRAIN_PERIOD_MS 10
/*
 * The limit of one drain, so that firmware whose buffer never empties cannot hold the lock for
 * ever.
 */
#define MAX_BATCHES 4096
#define MIN_WRAP (100 * NSEC_PER_MSEC)

/* Ties a device to one session that records it. */
struct st_tap {
	struct list_head link;
	struct st_session *session;
	u64 since;
	unsigned long next_gauges;
	struct rcu_head rcu;
};

static u64 st_device_submitter(const struct st_session *session)
{
	if (!in_task())
		return 0;
	return (u64)task_tgid_nr_ns(current, session->pid_namespace) << 32 |
	       task_pid_nr_ns(current, session->pid_namespace);
}

void __stagetrace_emit(struct stagetrace_device *device, unsigned int kind, unsigned int index,
		       unsigned int queue, s64 value)
{
	struct stagetrace_device_event event;
	unsigned long flags;
	struct st_tap *tap;

	if (IS_ERR_OR_NULL(device) || list_empty(&device->taps))
		return;
	local_irq_save(flags);
	event = (struct stagetrace_device_event){
		.time = ktime_get_mono_fast_ns(),
		.value = value,
		.device = device->info.serial,
		.queue = queue,
		.index = index,
		.kind = kind,
	};
	if (unlikely(!st_event_is_valid(&device->info, kind, index, queue))) {
		event.kind = STAGETRACE_EVENT_LOST;
		event.argument = event.time;
		event.value = 1;
		event.queue = 0;
		event.index = 0;
	}
	list_for_each_entry_rcu(tap, &device->taps, link)
	{
		if (unlikely(event.kind == STAGETRACE_EVENT_SUBMIT))
			event.argument = st_device_submitter(tap->session);
		st_ring_write(&tap->session->rings[smp_processor_id()], &event);
	}
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(__stagetrace_emit);

void stagetrace_buffer_ready(struct stagetrace_device *device)
{
	if (!IS_ERR_OR_NULL(device) && !list_empty(&device->taps))
		mod_delayed_work(st_workqueue, &device->work, 0);
}
EXPORT_SYMBOL_GPL(stagetrace_buffer_ready);

/* Writes to each session that records the device. */
static void st_device_write(struct stagetrace_device *device,
			    const struct stagetrace_device_event *events, unsigned int count)
{
	struct st_tap *tap;

	lockdep_assert_held(&device->lock);
	list_for_each_entry(tap, &device->taps, link)
		st_session_write(tap->session, events, count, tap->since);
}

static void st_device_drain(struct stagetrace_device *device)
{
	const struct stagetrace_device_event *events;
	int count = ST_BUFFER_BATCH;
	int batch;

	for (batch = 0; batch < MAX_BATCHES && count == ST_BUFFER_BATCH; batch++) {
		count = st_buffer_read(device->buffer, &device->info, &device->ops, &events);
		st_device_write(device, events, count);
		cond_resched();
	}
}

/* Each session has its own period, and gets only the readings that it asked for. */
static void st_device_read_gauges(struct stagetrace_device *device, struct st_tap *tap)
{
	struct stagetrace_device_event event = {
		.kind = STAGETRACE_EVENT_GAUGE,
		.device = device->info.serial,
	};

	if (time_before(jiffies, tap->next_gauges))
		return;
	tap->next_gauges = jiffies + tap->session->gauge_period;
	for (; event.index < device->info.gauge_count; event.index++) {
		if (device->ops.read_gauge(device->context, event.index, &event.value) < 0)
			continue;
		event.time = ktime_get_ns();
		st_session_write(tap->session, &event, 1, 0);
	}
}

static void st_device_work(struct work_struct *work)
{
	struct stagetrace_device *device = container_of(work, struct stagetrace_device, work.work);
	long delay = LONG_MAX;
	struct st_tap *tap;

	mutex_lock(&device->lock);
	list_for_each_entry(tap, &device->taps, link) {
		if (!device->ops.read_gauge || !tap->session->gauge_period)
			continue;
		st_device_read_gauges(device, tap);
		delay = min_t(long, delay, tap->next_gauges - jiffies);
	}
	if (device->buffer && !list_empty(&device->taps)) {
		st_device_drain(device);
		delay = min_t(long, delay, msecs_to_jiffies(DRAIN_PERIOD_MS));
	}
	if (delay != LONG_MAX)
		queue_delayed_work(st_workqueue, &device->work, max(delay, 1L));
	mutex_unlock(&device->lock);
}

static struct st_tap *st_device_find_tap(struct stagetrace_device *device,
					 const struct st_session *session)
{
	struct st_tap *tap;

	list_for_each_entry(tap, &device->taps, link)
		if (tap->session == session)
			return tap;
	return NULL;
}

static void st_tap_free(struct st_tap *tap)
{
	list_del_rcu(&tap->link);
	kfree_rcu(tap, rcu);
}

static int st_device_add_tap(struct stagetrace_device *device, struct st_session *session)
{
	struct st_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);
	bool first = list_empty(&device->taps);
	int err = 0;

	if (!tap)
		return -ENOMEM;
	tap->session = session;
	tap->since = ktime_get_ns();
	tap->next_gauges = jiffies;
	list_add_tail_rcu(&tap->link, &device->taps);
	if (first && device->ops.start)
		err = st_callback_status(device->ops.start(device->context));
	if (err) {
		st_tap_free(tap);
		return err;
	}
	if (first && device->buffer)
		st_buffer_start(device->buffer, tap->since);
	mod_delayed_work(st_workqueue, &device->work, 0);
	return 0;
}

int st_device_start(struct stagetrace_device *device, struct st_session *session)
{
	int err = 0;

	mutex_lock(&device->lock);
	if (!st_device_find_tap(device, session))
		err = st_device_add_tap(device, session);
	mutex_unlock(&device->lock);
	return err;
}

/* Called before a tap is removed, so that its session gets the entries that are still buffered. */
static void st_device_flush(struct stagetrace_device *device, bool last)
{
	if (last && device->ops.stop)
		device->ops.stop(device->context);
	if (!last && device->ops.flush)
		device->ops.flush(device->context);
	if (device->buffer)
		st_device_drain(device);
}

/* Firmware that only @stop can flush may still hold entries from the time of @tap. */
static void st_device_mark_held(struct stagetrace_device *device, struct st_tap *tap)
{
	struct stagetrace_device_event event = {
		.kind = STAGETRACE_EVENT_LOST,
		.device = device->info.serial,
		.argument = ktime_get_ns(),
	};

	if (!device->buffer || !device->ops.stop || device->ops.flush)
		return;
	event.time = min(max(st_buffer_last_time(device->buffer), tap->since), event.argument);
	st_session_write(tap->session, &event, 1, 0);
}

void st_device_stop(struct stagetrace_device *device, struct st_session *session)
{
	struct st_tap *tap;

	mutex_lock(&device->lock);
	tap = st_device_find_tap(device, session);
	if (tap) {
		st_device_flush(device, list_is_singular(&device->taps));
		if (!list_is_singular(&device->taps))
			st_device_mark_held(device, tap);
		st_tap_free(tap);
	}
	mutex_unlock(&device->lock);
}

void st_device_remove(struct stagetrace_device *device)
{
	struct stagetrace_device_event event = {
		.kind = STAGETRACE_EVENT_REMOVED,
		.device = device->info.serial,
	};
	struct st_tap *tap, *next;

	mutex_lock(&device->lock);
	if (!list_empty(&device->taps))
		st_device_flush(device, true);
	event.time = ktime_get_ns();
	st_device_write(device, &event, 1);
	list_for_each_entry_safe(tap, next, &device->taps, link)
		st_tap_free(tap);
	memset(&device->ops, 0, sizeof(device->ops));
	mutex_unlock(&device->lock);
	cancel_delayed_work_sync(&device->work);
}

int st_device_read_cycles(struct stagetrace_device *device, u64 *cycles)
{
	int err = -ENODEV;

	mutex_lock(&device->lock);
	if (device->ops.read_cycles)
		err = st_callback_status(device->ops.read_cycles(device->context, cycles));
	mutex_unlock(&device->lock);
	return err;
}

bool st_device_has_cycles(struct stagetrace_device *device)
{
	bool has;

	mutex_lock(&device->lock);
	has = device->ops.read_cycles;
	mutex_unlock(&device->lock);
	return has;
}

static bool st_device_can_widen(u64 hz, unsigned int bits)
{
	return hz && bits >= 1 && bits <= 64 &&
	       GENMASK_ULL(bits - 1, 0) >= st_clock_scale(MIN_WRAP, hz, NSEC_PER_SEC);
}

static bool st_device_is_valid(const struct stagetrace_description *description)
{
	const struct stagetrace_ops *ops = description->ops;

	if (description->stage_count > STAGETRACE_MAX_STAGES ||
	    description->gauge_count > STAGETRACE_MAX_GAUGES ||
	    description->queue_count > STAGETRACE_MAX_QUEUES)
		return false;
	if (ops && ops->drain &&
	    !(ops->read_clock &&
	      st_device_can_widen(description->clock_hz, description->clock_bits)))
		return false;
	return !ops || !ops->read_cycles ||
	       st_device_can_widen(description->cycles_hz, description->cycles_bits);
}

static bool st_device_copy_name(char *to, const char *from)
{
	return from && strscpy_pad(to, from, STAGETRACE_NAME_SIZE) > 0;
}

static bool st_device_copy_labels(struct st_label *to, const struct stagetrace_label *from,
				  unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		if (!from || !st_device_copy_name(to[i].name, from[i].name) ||
		    !st_device_copy_name(to[i].detail, from[i].detail))
			return false;
	return true;
}

static int st_device_describe(struct stagetrace_device *device,
			      const struct stagetrace_description *description)
{
	struct stagetrace_device_info *info = &device->info;

	info->stage_count = description->stage_count;
	info->gauge_count = description->gauge_count;
	info->queue_count = description->queue_count ?: 1;
	if (!st_device_copy_name(info->name, description->name) ||
	    !st_device_copy_labels(device->labels, description->stages, info->stage_count) ||
	    !st_device_copy_labels(device->labels + info->stage_count, description->gauges,
				   info->gauge_count))
		return -EINVAL;

	if (description->ops)
		device->ops = *description->ops;
	if (description->reuses_jobs)
		info->features |= STAGETRACE_DEVICE_REUSES_JOBS;
	if (device->ops.read_cycles) {
		info->features |= STAGETRACE_DEVICE_HAS_CYCLES;
		device->cycles_hz = description->cycles_hz;
		device->cycles_bits = description->cycles_bits;
	}
	if (device->ops.drain) {
		info->features |= STAGETRACE_DEVICE_HAS_BUFFER;
		device->buffer = st_buffer_new(description, device->context);
		if (!device->buffer)
			return -ENOMEM;
	}
	return 0;
}

struct stagetrace_device *st_device_new(const struct stagetrace_description *description,
					void *context)
{
	unsigned int labels = description->stage_count + description->gauge_count;
	struct stagetrace_device *device;
	int err;

	if (!st_device_is_valid(description))
		return ERR_PTR(-EINVAL);
	device = kzalloc(struct_size(device, labels, labels), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&device->taps);
	kref_init(&device->kref);
	mutex_init(&device->lock);
	INIT_DELAYED_WORK(&device->work, st_device_work);
	device->context = context;

	err = st_device_describe(device, description);
	if (err) {
		st_device_put(device);
		return ERR_PTR(err);
	}
	return device;
}

static void st_device_free(struct kref *kref)
{
	struct stagetrace_device *device = container_of(kref, struct stagetrace_device, kref);

	kvfree(device->buffer);
	kfree(device);
}

void st_device_put(struct stagetrace_device *device)
{
	if (device)
		kref_put(&device->kref, st_device_free);
}
