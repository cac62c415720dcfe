/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a driver puts its device's jobs into a stagetrace profile.
 *
 * Define STAGETRACE_DISABLE to compile every call to nothing, and so not need stagetrace.ko.
 */
#ifndef _LINUX_STAGETRACE_H
#define _LINUX_STAGETRACE_H

#include <linux/jump_label.h>
#include <linux/types.h>
#include <uapi/linux/stagetrace.h>

struct stagetrace_device;

/**
 * struct stagetrace_label - the name of a stage or a gauge
 * @name: a stage's module, such as "npu", or a gauge's name
 * @detail: a stage's process, such as "PROCESS" or "INPUT_QUEUE", or a gauge's unit
 */
struct stagetrace_label {
	const char *name;
	const char *detail;
};

/**
 * struct stagetrace_entry - one entry of a device trace buffer
 * @ticks: the device's clock. An entry must be drained before that clock has gone once round.
 * @value: the job, the gauge's value, or how many entries the device lost
 * @queue: the job's queue
 * @index: the stage or the gauge
 * @kind: STAGETRACE_EVENT_BEGIN, _END, _DROP, _GAUGE or _LOST. A loss stands where the entries
 *	are missing, with the @ticks of the last of them, or later.
 */
struct stagetrace_entry {
	u64 ticks;
	s64 value;
	u16 queue;
	u8 index;
	u8 kind;
};

/**
 * struct stagetrace_ops - a driver's callbacks, all optional
 * @start: the first recorder comes: empty the trace buffer and turn tracing on
 * @stop: the last one goes: turn tracing off and make every entry available. A drain follows.
 * @flush: a recorder goes while others stay: make every entry available, and go on tracing. A
 *	drain follows. With @stop but no @flush, that recorder's trace ends in a gap.
 * @drain: move up to @max entries out of the trace buffer, and return how many. Called every
 *	10 ms, and again while it returns @max. Needs @read_clock.
 * @read_clock: read the clock that stamps the entries, as quickly as possible
 * @read_cycles: read the device's cycle counter, whether or not anyone records. The value may be
 *	10 ms old. One that has outrun &stagetrace_description.cycles_hz is taken for a reset.
 * @read_gauge: read a gauge, or fail if it has no value now
 *
 * They run in process context and may sleep. One device's callbacks never overlap. They return a
 * negative errno on failure, and anything else is success, such as the 1 of pm_runtime_get_sync().
 * They must not register or unregister a device.
 */
struct stagetrace_ops {
	int (*start)(void *context);
	void (*stop)(void *context);
	void (*flush)(void *context);
	int (*drain)(void *context, struct stagetrace_entry *entries, unsigned int max);
	int (*read_clock)(void *context, u64 *ticks);
	int (*read_cycles)(void *context, u64 *cycles);
	int (*read_gauge)(void *context, unsigned int gauge, s64 *value);
};

/**
 * struct stagetrace_description - a device, as its driver describes it
 * @name: unique among devices. Its jobs form the pipeline of this name.
 * @stages: in the order in which a job passes them
 * @stage_count: up to STAGETRACE_MAX_STAGES
 * @gauges: values that change over time
 * @gauge_count: up to STAGETRACE_MAX_GAUGES
 * @queue_count: up to STAGETRACE_MAX_QUEUES; 0 means 1. Each is a stream in the profile.
 * @reuses_jobs: job numbers are slots or buffer indices, not a sequence
 * @clock_hz: the nominal rate of &stagetrace_ops.read_clock, within 5%
 * @clock_bits: its width. It must take at least 100 ms to wrap.
 * @cycles_hz: the highest rate of &stagetrace_ops.read_cycles
 * @cycles_bits: its width. It must take at least 100 ms to wrap.
 * @ops: the callbacks, or NULL
 *
 * Everything is copied. Names are shorter than STAGETRACE_NAME_SIZE.
 */
struct stagetrace_description {
	const char *name;
	const struct stagetrace_label *stages;
	unsigned int stage_count;
	const struct stagetrace_label *gauges;
	unsigned int gauge_count;
	unsigned int queue_count;
	bool reuses_jobs;
	u64 clock_hz;
	unsigned int clock_bits;
	u64 cycles_hz;
	unsigned int cycles_bits;
	const struct stagetrace_ops *ops;
};

#ifndef STAGETRACE_DISABLE

DECLARE_STATIC_KEY_FALSE(stagetrace_key);

/** stagetrace_recording() - whether anyone records any device: a static branch */
static __always_inline bool stagetrace_recording(void)
{
	return static_branch_unlikely(&stagetrace_key);
}

/**
 * stagetrace_register() - add a device
 * @description: what it is
 * @context: passed to the callbacks, which may run before this returns
 *
 * Context: may sleep. Hold no lock that a callback takes.
 * Return: the device or an ERR_PTR(): -EINVAL for a bad description, -EEXIST for a name in use,
 * -ENOSPC past STAGETRACE_MAX_DEVICES. The other calls accept an ERR_PTR() or NULL and do nothing,
 * so a driver can carry on untraced.
 */
struct stagetrace_device *stagetrace_register(const struct stagetrace_description *description,
					      void *context);

/**
 * stagetrace_unregister() - remove a device
 * @device: which nothing may use once this is called, apart from its callbacks
 *
 * Stops and drains the device if it is being recorded. No callback runs after the return.
 *
 * Context: may sleep. Hold no lock that a callback takes.
 */
void stagetrace_unregister(struct stagetrace_device *device);

/**
 * stagetrace_buffer_ready() - ask for a drain now, because the trace buffer is filling
 * @device: its owner
 *
 * Context: any but NMI.
 */
void stagetrace_buffer_ready(struct stagetrace_device *device);

void __stagetrace_emit(struct stagetrace_device *device, unsigned int kind, unsigned int index,
		       unsigned int queue, s64 value);

#else

static inline bool stagetrace_recording(void)
{
	return false;
}

static inline struct stagetrace_device *
stagetrace_register(const struct stagetrace_description *description, void *context)
{
	return NULL;
}

static inline void stagetrace_unregister(struct stagetrace_device *device)
{
}

static inline void stagetrace_buffer_ready(struct stagetrace_device *device)
{
}

static inline void __stagetrace_emit(struct stagetrace_device *device, unsigned int kind,
				     unsigned int index, unsigned int queue, s64 value)
{
}

#endif

/*
 * The calls below stamp an event with the present time. They work wherever a tracepoint does, hard
 * interrupts and NMIs included, and never wait. An unknown stage, queue or gauge counts as a lost
 * event. A job number reaches userspace, so it must not be a kernel address.
 */

/** stagetrace_job_begin() - @job, on @queue, enters @stage */
static __always_inline void stagetrace_job_begin(struct stagetrace_device *device,
						 unsigned int stage, unsigned int queue, u64 job)
{
	if (stagetrace_recording())
		__stagetrace_emit(device, STAGETRACE_EVENT_BEGIN, stage, queue, job);
}

/** stagetrace_job_end() - @job, on @queue, leaves @stage */
static __always_inline void stagetrace_job_end(struct stagetrace_device *device, unsigned int stage,
					       unsigned int queue, u64 job)
{
	if (stagetrace_recording())
		__stagetrace_emit(device, STAGETRACE_EVENT_END, stage, queue, job);
}

/** stagetrace_job_drop() - @stage discards @job, on @queue */
static __always_inline void stagetrace_job_drop(struct stagetrace_device *device,
						unsigned int stage, unsigned int queue, u64 job)
{
	if (stagetrace_recording())
		__stagetrace_emit(device, STAGETRACE_EVENT_DROP, stage, queue, job);
}

/**
 * stagetrace_job_submit() - link @job, whose first stage is @stage, to the caller's frame
 *
 * Call it in the system call that submits the job, before the job begins.
 */
static __always_inline void stagetrace_job_submit(struct stagetrace_device *device,
						  unsigned int stage, unsigned int queue, u64 job)
{
	if (stagetrace_recording())
		__stagetrace_emit(device, STAGETRACE_EVENT_SUBMIT, stage, queue, job);
}

/** stagetrace_gauge_set() - @gauge now has @value */
static __always_inline void stagetrace_gauge_set(struct stagetrace_device *device,
						 unsigned int gauge, s64 value)
{
	if (stagetrace_recording())
		__stagetrace_emit(device, STAGETRACE_EVENT_GAUGE, gauge, 0, value);
}

#endif
