/* SPDX-License-Identifier: GPL-2.0 */
/* A device that a driver has registered, and the sessions that record it. */
#ifndef ST_DEVICE_H
#define ST_DEVICE_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/stagetrace.h>
#include <linux/workqueue.h>

struct st_session;

struct st_label {
	char name[STAGETRACE_NAME_SIZE];
	char detail[STAGETRACE_NAME_SIZE];
};

struct stagetrace_device {
	struct list_head taps; /* one for each session that records it; changed under ->lock */
	struct stagetrace_device_info info;
	struct kref kref;

	struct mutex lock; /* held across every callback */
	struct stagetrace_ops ops; /* cleared on removal */
	void *context;
	struct st_buffer *buffer;
	struct delayed_work work;

	u64 cycles_hz;
	unsigned int cycles_bits;
	struct st_label labels[]; /* the stages, then the gauges */
};

/* Freezable, so that no callback touches a suspended device. */
extern struct workqueue_struct *st_workqueue;

struct stagetrace_device *st_device_new(const struct stagetrace_description *description,
					void *context);
void st_device_put(struct stagetrace_device *device);

/*
 * These three need the registry's lock, which keeps the sessions alive. Starting or stopping a
 * second time does nothing. After the stop, emitters may write to the session until a grace period
 * is over.
 */
int st_device_start(struct stagetrace_device *device, struct st_session *session);
void st_device_stop(struct stagetrace_device *device, struct st_session *session);
void st_device_remove(struct stagetrace_device *device);

/* For holders of a reference. A removed device has no cycles: -ENODEV. */
int st_device_read_cycles(struct stagetrace_device *device, u64 *cycles);
bool st_device_has_cycles(struct stagetrace_device *device);

#endif
