/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_BUFFER_H
#define ST_BUFFER_H

#include <linux/stagetrace.h>

struct st_buffer;

/* Our side of a device trace buffer. Free it with kvfree(). */
struct st_buffer *st_buffer_new(const struct stagetrace_description *description, void *context);

/* Both need the device's lock. @since is a time before the device was started. */
void st_buffer_start(struct stagetrace_device *device, u64 since);
void st_buffer_drain(struct stagetrace_device *device);

#endif
