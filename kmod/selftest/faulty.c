// SPDX-License-Identifier: GPL-2.0
/* A device, called "faulty", that misbehaves in one chosen way. Each drain yields one entry. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/stagetrace.h>
#include <linux/string.h>

#include "faulty.h"

enum fault {
	SLOW,
	GARBAGE,
	JUMP,
	MUTE,
	REFUSE,
	WILD,
	POSITIVE,
	NARROW,
	RESET
};

static const char *const fault_names[] = {
	[SLOW] = "slow", /* a drain takes 100 ms */
	[GARBAGE] = "garbage", /* odd entries name a stage that does not exist */
	[JUMP] = "jump", /* the clock jumps an hour during the third drain */
	[MUTE] = "mute", /* the clock cannot be read */
	[REFUSE] = "refuse", /* tracing does not start */
	[WILD] = "wild", /* likewise, with a negative number that is no errno */
	[POSITIVE] = "positive", /* each callback succeeds with 1 */
	[NARROW] = "narrow", /* the cycle counter wraps in 134 ms, and its third read takes 300 */
	[RESET] = "reset", /* the cycle counter has 48 bits, and starts again at its third read */
};

/* On the heap, so that the kernel's memory checks catch a callback that runs after removal. */
struct faulty {
	struct stagetrace_device *trace;
	enum fault fault;
	unsigned int calls;
	u64 offset;
	bool draining;
};

static struct faulty *faulty;
static DEFINE_MUTEX(faulty_lock);
static DECLARE_COMPLETION(drain_began);

static int faulty_start(void *context)
{
	struct faulty *self = context;

	if (self->fault == WILD)
		return INT_MIN;
	return self->fault == REFUSE ? -EHOSTDOWN : self->fault == POSITIVE;
}

static int faulty_read_clock(void *context, u64 *ticks)
{
	struct faulty *self = context;

	*ticks = ktime_get_ns() + self->offset;
	return self->fault == MUTE ? -EIO : self->fault == POSITIVE;
}

/* An entry's value is its true time. */
static int faulty_drain(void *context, struct stagetrace_entry *entries, unsigned int max)
{
	struct faulty *self = context;
	u64 now = ktime_get_ns();

	entries[0] = (struct stagetrace_entry){
		.ticks = now + self->offset,
		.value = now,
		.kind = STAGETRACE_EVENT_BEGIN,
		.index = self->fault == GARBAGE && self->calls % 2 ? 200 : 0,
	};
	if (++self->calls == 3 && self->fault == JUMP)
		self->offset += 3600ULL * NSEC_PER_SEC;
	if (self->fault == SLOW) {
		WRITE_ONCE(self->draining, true);
		complete(&drain_began);
		msleep(100);
		WRITE_ONCE(self->draining, false);
	}
	return 1;
}

static int faulty_read_cycles(void *context, u64 *cycles)
{
	struct faulty *self = context;

	if (self->fault == RESET) {
		if (++self->calls == 3)
			self->offset = ktime_get_ns();
		*cycles = ktime_get_ns() - self->offset;
		return 0;
	}
	if (self->fault == NARROW && ++self->calls == 3)
		msleep(300);
	*cycles = ktime_get_ns() & GENMASK(26, 0);
	return self->fault == POSITIVE;
}

static int faulty_read_gauge(void *context, unsigned int gauge, s64 *value)
{
	struct faulty *self = context;

	*value = 7;
	return self->fault == POSITIVE ? 1 : -ENODATA;
}

static const struct stagetrace_ops faulty_ops = {
	.start = faulty_start,
	.drain = faulty_drain,
	.read_clock = faulty_read_clock,
	.read_cycles = faulty_read_cycles,
	.read_gauge = faulty_read_gauge,
};

static const struct stagetrace_label faulty_stage = { "engine", "PROCESS" };
static const struct stagetrace_label faulty_gauge = { "load", "%" };

static const struct stagetrace_description faulty_description = {
	.name = "faulty",
	.stages = &faulty_stage,
	.stage_count = 1,
	.gauges = &faulty_gauge,
	.gauge_count = 1,
	.clock_hz = NSEC_PER_SEC,
	.clock_bits = 64,
	.cycles_hz = NSEC_PER_SEC,
	.cycles_bits = 27,
	.ops = &faulty_ops,
};

int faulty_add(const char *fault)
{
	int err = match_string(fault_names, ARRAY_SIZE(fault_names), fault);
	struct stagetrace_description description = faulty_description;
	struct faulty *self;

	if (err < 0)
		return err;
	self = kzalloc(sizeof(*self), GFP_KERNEL);
	if (!self)
		return -ENOMEM;
	self->fault = err;
	if (self->fault == RESET || self->fault == POSITIVE)
		description.cycles_bits = 48;

	mutex_lock(&faulty_lock);
	self->trace = stagetrace_register(&description, self);
	err = PTR_ERR_OR_ZERO(self->trace);
	if (err)
		kfree(self);
	else
		faulty = self;
	mutex_unlock(&faulty_lock);
	return err;
}

void faulty_remove(void)
{
	mutex_lock(&faulty_lock);
	if (faulty) {
		stagetrace_unregister(faulty->trace);
		WARN_ON(READ_ONCE(faulty->draining));
	}
	kfree(faulty);
	faulty = NULL;
	mutex_unlock(&faulty_lock);
}

int faulty_await_drain(void)
{
	reinit_completion(&drain_began);
	return wait_for_completion_timeout(&drain_began, 10 * HZ) ? 0 : -ETIMEDOUT;
}

int faulty_try_descriptions(void)
{
	static const struct stagetrace_ops no_clock = { .drain = faulty_drain };
	static const struct stagetrace_label no_process = { "engine", NULL };
	struct stagetrace_description bad[11];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = faulty_description;
	bad[0].name = NULL;
	bad[1].name = "";
	bad[2].name = "a name that has 32 bytes in all.";
	bad[3].stages = NULL;
	bad[4].stages = &no_process;
	bad[5].stage_count = STAGETRACE_MAX_STAGES + 1;
	bad[6].queue_count = STAGETRACE_MAX_QUEUES + 1;
	bad[7].ops = &no_clock;
	bad[8].clock_bits = 65;
	bad[9].clock_bits = 16;
	bad[10].cycles_hz = 0;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		struct stagetrace_device *trace = stagetrace_register(&bad[i], NULL);

		/* An error pointer is harmless, even while someone records. */
		stagetrace_job_begin(trace, 0, 0, i);
		stagetrace_buffer_ready(trace);
		stagetrace_unregister(trace);
		if (trace != ERR_PTR(-EINVAL))
			return -EPROTO;
	}
	return 0;
}
