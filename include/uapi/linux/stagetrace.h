/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/stagetrace.
 *
 * Every struct has one layout for 32-bit and 64-bit callers. An ioctl fails with EINVAL when the
 * size in its number is wrong, a flag is unknown or a reserved word is not zero, and with EBADF
 * when it changes state through a file that was not opened for writing.
 */
#ifndef _UAPI_LINUX_STAGETRACE_H
#define _UAPI_LINUX_STAGETRACE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define STAGETRACE_NODE "/dev/stagetrace"

#define STAGETRACE_MAX_DEVICES 64
#define STAGETRACE_MAX_STAGES 64
#define STAGETRACE_MAX_GAUGES 64
#define STAGETRACE_MAX_QUEUES 256
#define STAGETRACE_NAME_SIZE 32 /* with the terminator */
#define STAGETRACE_MIN_RING_EVENTS 64
#define STAGETRACE_MAX_RING_MEMORY (256 << 20) /* all rings together */
/* Without CAP_PERFMON, a user may have this many sets of rings, with that much memory in all. */
#define STAGETRACE_MAX_USER_RECORDINGS 8

/* Job @value entered, left or was discarded by stage @index, on queue @queue. */
#define STAGETRACE_EVENT_BEGIN 1
#define STAGETRACE_EVENT_END 2
#define STAGETRACE_EVENT_DROP 3
/*
 * A thread submitted job @value, which will first run in stage @index. @argument holds the process
 * id in its high half and the thread id in its low half, as the reader's pid namespace sees them.
 */
#define STAGETRACE_EVENT_SUBMIT 4
/* Gauge @index had @value. */
#define STAGETRACE_EVENT_GAUGE 5
/*
 * @value events with times from @time to @argument are missing, or an unknown number if @value is
 * 0. @device is 0 for a full ring.
 */
#define STAGETRACE_EVENT_LOST 6
/* The device is gone. */
#define STAGETRACE_EVENT_REMOVED 7

/**
 * struct stagetrace_device_event - one slot of a ring
 * @time: CLOCK_MONOTONIC, in nanoseconds. A ring is not sorted by it.
 * @value: a job, a gauge's value or a count
 * @argument: 0 unless the kind says otherwise
 * @device: the device's serial
 * @queue: less than the device's queue count
 * @index: a stage or a gauge of the device
 * @kind: STAGETRACE_EVENT_*. Skip kinds that you do not know.
 */
struct stagetrace_device_event {
	__aligned_u64 time;
	__s64 value;
	__u64 argument;
	__u32 device;
	__u16 queue;
	__u8 index;
	__u8 kind;
};

/**
 * struct stagetrace_ring_head - what the kernel publishes about a ring
 * @head: events ever written, modulo 2^32. Load it with acquire ordering.
 * @unreported: not 0 while a loss has no STAGETRACE_EVENT_LOST yet. Make room, then call
 *	STAGETRACE_IOC_FLUSH. Load it with acquire ordering too.
 *
 * The reader's half is a __u32 tail, stored with release ordering. Neither starts at 0.
 */
struct stagetrace_ring_head {
	__u32 head;
	__u32 unreported;
};

/* A device that cannot start is left out. Otherwise its driver's error fails the call. */
#define STAGETRACE_START_SKIP_FAILED (1 << 0)

/**
 * struct stagetrace_start - argument of STAGETRACE_IOC_START
 * @devices: a bit for each device id. A device that takes such an id later is recorded too.
 *	To follow a device whatever its id, use STAGETRACE_IOC_SELECT.
 * @flags: STAGETRACE_START_*
 * @memory: the most bytes of events, over all rings
 * @gauge_period_ms: how often gauges are read, or 0 for never
 * @ring_count: out: one for each possible CPU, then one for device trace buffers
 * @ring_events: out: slots in each ring, a power of two
 * @stride: out: bytes from one ring's head, or tail, to the next one's
 * @events_offset: out: where ring 0's slots start in the first mapping. The other rings follow.
 * @rings_size: out: length of the first mapping: read-only, at offset 0, starting with the heads
 * @tails_offset: out: offset of the second mapping, which is writable and holds the tails
 * @tails_size: out: its length
 * @reserved: zero
 */
struct stagetrace_start {
	__aligned_u64 devices;
	__u32 flags;
	__u32 memory;
	__u32 gauge_period_ms;
	__u32 ring_count;
	__u32 ring_events;
	__u32 stride;
	__u32 events_offset;
	__u32 rings_size;
	__u32 tails_offset;
	__u32 tails_size;
	__u32 reserved[4];
};

/**
 * struct stagetrace_select - argument of STAGETRACE_IOC_SELECT
 * @flags: none yet
 * @padding: zero
 * @name: a device's, with its terminator
 * @reserved: zero
 */
struct stagetrace_select {
	__u32 flags;
	__u32 padding;
	char name[STAGETRACE_NAME_SIZE];
	__u32 reserved[4];
};

#define STAGETRACE_DEVICE_HAS_BUFFER (1 << 0)
#define STAGETRACE_DEVICE_HAS_CYCLES (1 << 1)
#define STAGETRACE_DEVICE_REUSES_JOBS (1 << 2) /* job numbers are slots or buffer indices */
#define STAGETRACE_DEVICE_REMOVED (1 << 3)

/**
 * struct stagetrace_device_info - argument of STAGETRACE_IOC_DEVICE
 * @serial: in: the least serial wanted. Out: the device's. Serials start at 1 and never repeat.
 * @flags: none yet
 * @id: out: the lowest number that was free when the device came
 * @features: out: STAGETRACE_DEVICE_*
 * @stage_count: out
 * @gauge_count: out
 * @queue_count: out
 * @padding: zero
 * @name: out
 * @reserved: zero
 */
struct stagetrace_device_info {
	__u32 serial;
	__u32 flags;
	__u32 id;
	__u32 features;
	__u32 stage_count;
	__u32 gauge_count;
	__u32 queue_count;
	__u32 padding;
	char name[STAGETRACE_NAME_SIZE];
	__u32 reserved[4];
};

#define STAGETRACE_LABEL_GAUGE (1 << 0)

/**
 * struct stagetrace_label_info - argument of STAGETRACE_IOC_LABEL
 * @serial: the device
 * @flags: STAGETRACE_LABEL_GAUGE for a gauge, or 0 for a stage
 * @index: which one
 * @padding: zero
 * @name: out: the stage's module, or the gauge's name
 * @detail: out: the stage's process, or the gauge's unit
 * @reserved: zero
 */
struct stagetrace_label_info {
	__u32 serial;
	__u32 flags;
	__u32 index;
	__u32 padding;
	char name[STAGETRACE_NAME_SIZE];
	char detail[STAGETRACE_NAME_SIZE];
	__u32 reserved[4];
};

#define STAGETRACE_COUNTER_TIMEBASE 1 /* ticks at a fixed rate, the same on every CPU */
#define STAGETRACE_COUNTER_TASK 2 /* CPU cycles of the calling thread */
#define STAGETRACE_COUNTER_CPU 3 /* CPU cycles of CPU @index */
#define STAGETRACE_COUNTER_DEVICE 4 /* the cycle counter of the device whose id is @index */

#define STAGETRACE_COUNTER_USER_ONLY (1 << 0) /* leave out cycles spent in the kernel */

/**
 * struct stagetrace_counter_open - argument of STAGETRACE_IOC_COUNTER_OPEN
 * @kind: STAGETRACE_COUNTER_*
 * @flags: STAGETRACE_COUNTER_USER_ONLY, for CPU cycles only
 * @index: a CPU or a device id, otherwise 0
 * @padding: zero
 * @reserved: zero
 */
struct stagetrace_counter_open {
	__u32 kind;
	__u32 flags;
	__u32 index;
	__u32 padding;
	__u32 reserved[4];
};

#define STAGETRACE_ORIGIN_REGISTER 1 /* read from a register that firmware set */
#define STAGETRACE_ORIGIN_MEASURED 2 /* measured against the system clock */
#define STAGETRACE_ORIGIN_DRIVER 3 /* stated by the device's driver */
#define STAGETRACE_ORIGIN_CLOCK 4 /* the counter is CLOCK_MONOTONIC_RAW, in nanoseconds */

/**
 * struct stagetrace_counter_value - argument of STAGETRACE_IOC_COUNTER_READ and _FREQUENCY
 * @value: out: cycles, or Hz
 * @flags: none yet
 * @origin: out: STAGETRACE_ORIGIN_* for a frequency, otherwise 0
 * @reserved: zero
 */
struct stagetrace_counter_value {
	__aligned_u64 value;
	__u32 flags;
	__u32 origin;
	__u32 reserved[4];
};

#define STAGETRACE_IOC_TYPE 0xb9

/*
 * Give this file its rings and start recording. Any number of files may record one device, and each
 * gets all of its events. The rings are charged to the caller's memory cgroup (ENOMEM), until the
 * file is closed and unmapped. EBUSY: this file has rings already. ENOSPC: @memory is too little
 * for this many CPUs. EDQUOT: see STAGETRACE_MAX_USER_RECORDINGS.
 */
#define STAGETRACE_IOC_START _IOWR(STAGETRACE_IOC_TYPE, 0x00, struct stagetrace_start)
/* Drain the devices for the last time, and stop those that nobody else records. */
#define STAGETRACE_IOC_STOP _IO(STAGETRACE_IOC_TYPE, 0x01)
/* Write a STAGETRACE_EVENT_LOST to each ring that owes one and has room. */
#define STAGETRACE_IOC_FLUSH _IO(STAGETRACE_IOC_TYPE, 0x02)
/*
 * Also record the device of this name, now and whenever it appears. If it is there and cannot
 * start, this gives its driver's error, and the recording goes on. E2BIG: more than
 * STAGETRACE_MAX_DEVICES names. ESHUTDOWN: the recording was stopped.
 */
#define STAGETRACE_IOC_SELECT _IOW(STAGETRACE_IOC_TYPE, 0x03, struct stagetrace_select)

/*
 * Describe the next device, or fail with ENODEV. While rings exist, the last
 * STAGETRACE_MAX_DEVICES devices that were removed are described too.
 */
#define STAGETRACE_IOC_DEVICE _IOWR(STAGETRACE_IOC_TYPE, 0x10, struct stagetrace_device_info)
#define STAGETRACE_IOC_LABEL _IOWR(STAGETRACE_IOC_TYPE, 0x11, struct stagetrace_label_info)

/*
 * Give this file its one counter, disabled and at 0. CPU cycles need CAP_PERFMON (EACCES), except
 * for the caller's own in user mode. EOPNOTSUPP: no such counter in this hardware. ENODEV: no such
 * device, or the CPU is offline. EEXIST: the file has a counter.
 */
#define STAGETRACE_IOC_COUNTER_OPEN _IOW(STAGETRACE_IOC_TYPE, 0x20, struct stagetrace_counter_open)
#define STAGETRACE_IOC_COUNTER_ENABLE _IO(STAGETRACE_IOC_TYPE, 0x21)
#define STAGETRACE_IOC_COUNTER_DISABLE _IO(STAGETRACE_IOC_TYPE, 0x22)
#define STAGETRACE_IOC_COUNTER_RESET _IO(STAGETRACE_IOC_TYPE, 0x23)
/*
 * Cycles counted while enabled, since the last reset. ENODATA: some went uncounted, so reset.
 * EBUSY: others hold all of the PMU's counters just now. ENODEV: the device is gone.
 */
#define STAGETRACE_IOC_COUNTER_READ \
	_IOWR(STAGETRACE_IOC_TYPE, 0x24, struct stagetrace_counter_value)
/* For CPU cycles the caller spins on the CPU for 5 ms, and gets the rate that it ran at. */
#define STAGETRACE_IOC_COUNTER_FREQUENCY \
	_IOWR(STAGETRACE_IOC_TYPE, 0x25, struct stagetrace_counter_value)

#endif
