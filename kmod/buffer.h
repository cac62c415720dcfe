/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a device's own trace buffer, through its driver's callbacks. */
#ifndef ST_BUFFER_H
#define ST_BUFFER_H

#include <linux/stagetrace.h>

#define ST_BUFFER_BATCH 256

struct st_buffer;

/* Our side of a device trace buffer. Free it with kvfree(). */
struct st_buffer *st_buffer_new(const struct stagetrace_description *description, void *context);

/* Both need the device's lock. @since is a time before the device was started. */
void st_buffer_start(struct st_buffer *buffer, u64 since);
/*
 * Drains one batch, and gives the number of *@events, which stay valid until the next call. Fewer
 * than ST_BUFFER_BATCH mean that the device's buffer is now empty.
 */
int st_buffer_read(struct st_buffer *buffer, const struct stagetrace_device_info *info,
		   const struct stagetrace_ops *ops, const struct stagetrace_device_event **events);

/* The time of the latest entry that has been drained. It needs the device's lock too. */
u64 st_buffer_last_time(const struct st_buffer *buffer);

#endif
