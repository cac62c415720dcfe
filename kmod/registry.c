// SPDX-License-Identifier: GPL-2.0
/*
 * Which devices exist, and who records them.
 *
 * Locks nest in this order: registry_lock, a device's lock, a session's write_lock.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/export.h>
#include <linux/nospec.h>
#include <linux/string.h>

#include "device.h"
#include "registry.h"
#include "session.h"

DEFINE_STATIC_KEY_FALSE(stagetrace_key);
EXPORT_SYMBOL_GPL(stagetrace_key);

static DEFINE_MUTEX(registry_lock);
static struct stagetrace_device *by_id[STAGETRACE_MAX_DEVICES];
static u32 last_serial;
static LIST_HEAD(sessions);

/* The reader may meet a device's events, and ask for its names, after the device has gone. */
static struct stagetrace_device *removed[STAGETRACE_MAX_DEVICES];
static unsigned int next_removed;

static bool st_registry_is_selected(const struct st_session *session, const char *name)
{
	unsigned int i;

	for (i = 0; i < session->name_count; i++)
		if (!strcmp(session->names[i], name))
			return true;
	return false;
}

static int st_registry_offer(struct stagetrace_device *device, struct st_session *session)
{
	int err;

	lockdep_assert_held(&registry_lock);
	if (!session->running || !(session->devices & BIT_ULL(device->info.id) ||
				   st_registry_is_selected(session, device->info.name)))
		return 0;
	err = st_device_start(device, session);
	if (err)
		pr_err_ratelimited("%s cannot start tracing: error %d\n", device->info.name, err);
	return err;
}

static int st_registry_add(struct stagetrace_device *device)
{
	int id, lowest = -ENOSPC;
	struct st_session *session;

	for (id = STAGETRACE_MAX_DEVICES - 1; id >= 0; id--) {
		if (!by_id[id])
			lowest = id;
		else if (!strcmp(by_id[id]->info.name, device->info.name))
			return -EEXIST;
	}
	if (lowest < 0)
		return lowest;
	device->info.id = lowest;
	device->info.serial = ++last_serial;
	by_id[lowest] = device;
	/* Registration succeeds even if the device cannot start tracing just now. */
	list_for_each_entry(session, &sessions, link)
		st_registry_offer(device, session);
	return 0;
}

struct stagetrace_device *stagetrace_register(const struct stagetrace_description *description,
					      void *context)
{
	struct stagetrace_device *device = st_device_new(description, context);
	int err;

	if (IS_ERR(device))
		return device;
	mutex_lock(&registry_lock);
	err = st_registry_add(device);
	mutex_unlock(&registry_lock);
	if (err) {
		st_device_put(device);
		return ERR_PTR(err);
	}
	return device;
}
EXPORT_SYMBOL_GPL(stagetrace_register);

void stagetrace_unregister(struct stagetrace_device *device)
{
	if (IS_ERR_OR_NULL(device))
		return;
	mutex_lock(&registry_lock);
	by_id[device->info.id] = NULL;
	device->info.features |= STAGETRACE_DEVICE_REMOVED;
	st_device_remove(device);
	if (!list_empty(&sessions)) {
		swap(device, removed[next_removed]);
		next_removed = (next_removed + 1) % ARRAY_SIZE(removed);
	}
	mutex_unlock(&registry_lock);
	st_device_put(device);
}
EXPORT_SYMBOL_GPL(stagetrace_unregister);

/* Each user has an allowance of their own, so that none can use up another's. */
static bool st_registry_allows(const struct st_session *session)
{
	u64 memory = session->layout.memory;
	const struct st_session *other;
	unsigned int count = 1;

	if (!uid_valid(session->user))
		return true;
	list_for_each_entry(other, &sessions, link) {
		if (uid_eq(other->user, session->user)) {
			memory += other->layout.memory;
			count++;
		}
	}
	return count <= STAGETRACE_MAX_USER_RECORDINGS && memory <= STAGETRACE_MAX_RING_MEMORY;
}

int st_registry_join(struct st_session *session)
{
	bool allowed;

	mutex_lock(&registry_lock);
	allowed = st_registry_allows(session);
	if (allowed)
		list_add_tail(&session->link, &sessions);
	mutex_unlock(&registry_lock);
	return allowed ? 0 : -EDQUOT;
}

int st_registry_start(struct st_session *session)
{
	bool skips = session->layout.flags & STAGETRACE_START_SKIP_FAILED;
	int id, err = 0;

	mutex_lock(&registry_lock);
	session->running = true;
	static_branch_inc(&stagetrace_key);
	for (id = 0; id < STAGETRACE_MAX_DEVICES && (skips || !err); id++)
		if (by_id[id])
			err = st_registry_offer(by_id[id], session);
	mutex_unlock(&registry_lock);
	return skips ? 0 : err;
}

static int st_registry_add_name(struct st_session *session, const char *name)
{
	if (!session->running)
		return -ESHUTDOWN;
	if (st_registry_is_selected(session, name))
		return 0;
	if (session->name_count == ARRAY_SIZE(session->names))
		return -E2BIG;
	strscpy(session->names[session->name_count++], name, STAGETRACE_NAME_SIZE);
	return 0;
}

int st_registry_select(struct st_session *session, const char *name)
{
	int id, err;

	mutex_lock(&registry_lock);
	err = st_registry_add_name(session, name);
	for (id = 0; id < STAGETRACE_MAX_DEVICES && !err; id++)
		if (by_id[id] && !strcmp(by_id[id]->info.name, name))
			err = st_registry_offer(by_id[id], session);
	mutex_unlock(&registry_lock);
	return err;
}

void st_registry_stop(struct st_session *session)
{
	int id;

	mutex_lock(&registry_lock);
	if (session->running) {
		session->running = false;
		for (id = 0; id < STAGETRACE_MAX_DEVICES; id++)
			if (by_id[id])
				st_device_stop(by_id[id], session);
		static_branch_dec(&stagetrace_key);
	}
	mutex_unlock(&registry_lock);
	/* Unlocked, so that other recorders and drivers do not wait too. */
	synchronize_rcu();
}

void st_registry_leave(struct st_session *session)
{
	unsigned int i;

	mutex_lock(&registry_lock);
	list_del_init(&session->link);
	for (i = 0; i < ARRAY_SIZE(removed) && list_empty(&sessions); i++) {
		st_device_put(removed[i]);
		removed[i] = NULL;
	}
	mutex_unlock(&registry_lock);
}

/* The device, present or removed, with the lowest serial that is at least @serial. */
static struct stagetrace_device *st_registry_next(u32 serial)
{
	struct stagetrace_device *best = NULL;
	unsigned int i;

	lockdep_assert_held(&registry_lock);
	for (i = 0; i < 2 * STAGETRACE_MAX_DEVICES; i++) {
		struct stagetrace_device *device = i % 2 ? removed[i / 2] : by_id[i / 2];

		if (device && device->info.serial >= serial &&
		    (!best || device->info.serial < best->info.serial))
			best = device;
	}
	return best;
}

int st_registry_describe(struct stagetrace_device_info *info)
{
	struct stagetrace_device *device;

	mutex_lock(&registry_lock);
	device = st_registry_next(info->serial);
	if (device)
		*info = device->info;
	mutex_unlock(&registry_lock);
	return device ? 0 : -ENODEV;
}

static int st_registry_copy_label(const struct stagetrace_device *device,
				  struct stagetrace_label_info *info)
{
	bool gauge = info->flags & STAGETRACE_LABEL_GAUGE;
	u32 count = gauge ? device->info.gauge_count : device->info.stage_count;
	const struct st_label *label = device->labels + (gauge ? device->info.stage_count : 0);

	if (info->index >= count)
		return -EINVAL;
	label += array_index_nospec(info->index, count);
	memcpy(info->name, label->name, sizeof(info->name));
	memcpy(info->detail, label->detail, sizeof(info->detail));
	return 0;
}

int st_registry_label(struct stagetrace_label_info *info)
{
	struct stagetrace_device *device;
	int err = -ENODEV;

	mutex_lock(&registry_lock);
	device = st_registry_next(info->serial);
	if (device && device->info.serial == info->serial)
		err = st_registry_copy_label(device, info);
	mutex_unlock(&registry_lock);
	return err;
}

struct stagetrace_device *st_registry_get(u32 id)
{
	struct stagetrace_device *device;

	if (id >= STAGETRACE_MAX_DEVICES)
		return NULL;
	mutex_lock(&registry_lock);
	device = by_id[array_index_nospec(id, STAGETRACE_MAX_DEVICES)];
	if (device)
		kref_get(&device->kref);
	mutex_unlock(&registry_lock);
	return device;
}
