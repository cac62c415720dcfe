/* SPDX-License-Identifier: GPL-2.0 */
/* The lists of registered devices and of recording sessions, and which records which. */
#ifndef ST_REGISTRY_H
#define ST_REGISTRY_H

#include <linux/stagetrace.h>

struct st_session;

/*
 * A session joins, starts its devices, stops them and leaves, in that order. The last two do
 * nothing for a session that could not join. After the stop, no device writes to its rings.
 */
int st_registry_join(struct st_session *session);
int st_registry_start(struct st_session *session);
void st_registry_stop(struct st_session *session);
void st_registry_leave(struct st_session *session);

/* Between the start and the stop: also record the device of this name, whenever it is there. */
int st_registry_select(struct st_session *session, const char *name);

int st_registry_describe(struct stagetrace_device_info *info);
int st_registry_label(struct stagetrace_label_info *info);
/* Returns a reference to the device that has this id now, or NULL. */
struct stagetrace_device *st_registry_get(u32 id);

#endif
