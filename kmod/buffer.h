/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_BUFFER_H
#define ST_BUFFER_H

#include <linux/stagetrace.h>

#define ST_BUFFER_BATCH 256

struct st_buffer;

/* Our side of a device trace buffer. Free it with kvfree(). */
struct st_buffer *st_buffer_new(const struct stagetrace_description *description, void *context);

/* Both need the device's lock. @since is a time before the device was started. */
void st_buffer_start(struct st_buffer *buffer, u64 since);
/* Gives how many *@events there are until the next call. Fewer than ST_BUFFER_BATCH are the last.
 */
int st_buffer_read(struct st_buffer *buffer, const struct stagetrace_device_info *info,
		   const struct stagetrace_ops *ops, const struct stagetrace_device_event **events);

#endif
