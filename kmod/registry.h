/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_REGISTRY_H
#define ST_REGISTRY_H

#include <linux/stagetrace.h>

struct st_session;

/*
 * A session claims the devices, starts them, stops them and releases them, in that order. The last
 * two do nothing for a session whose claim failed. After the stop, no device writes to its rings.
 */
int st_registry_claim(struct st_session *session);
int st_registry_start(void);
void st_registry_stop(struct st_session *session);
void st_registry_release(struct st_session *session);

int st_registry_describe(struct stagetrace_device_info *info);
int st_registry_label(struct stagetrace_label_info *info);
/* Returns a reference to the device that has this id now, or NULL. */
struct stagetrace_device *st_registry_get(u32 id);

#endif
