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
static struct st_session *owner;
static bool running;

/* The reader may meet a device's events, and ask for its names, after the device has gone. */
static struct stagetrace_device *removed[STAGETRACE_MAX_DEVICES];
static unsigned int next_removed;

static int st_registry_offer(struct stagetrace_device *device)
{
	int err;

	lockdep_assert_held(&registry_lock);
	if (!running || !(owner->devices & BIT_ULL(device->info.id)))
		return 0;
	err = st_device_start(device, owner);
	if (err)
		pr_err_ratelimited("%s cannot start tracing: error %d\n", device->info.name, err);
	return err;
}

static int st_registry_add(struct stagetrace_device *device)
{
	int id, lowest = -ENOSPC;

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
	/* A device that cannot be traced now is still a device. */
	st_registry_offer(device);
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
	if (owner) {
		swap(device, removed[next_removed]);
		next_removed = (next_removed + 1) % ARRAY_SIZE(removed);
	}
	mutex_unlock(&registry_lock);
	st_device_put(device);
}
EXPORT_SYMBOL_GPL(stagetrace_unregister);

int st_registry_claim(struct st_session *session)
{
	int err = -EBUSY;

	mutex_lock(&registry_lock);
	if (!owner) {
		owner = session;
		err = 0;
	}
	mutex_unlock(&registry_lock);
	return err;
}

int st_registry_start(void)
{
	int id, err = 0;

	mutex_lock(&registry_lock);
	running = true;
	static_branch_enable(&stagetrace_key);
	for (id = 0; id < STAGETRACE_MAX_DEVICES && !err; id++)
		if (by_id[id])
			err = st_registry_offer(by_id[id]);
	mutex_unlock(&registry_lock);
	return err;
}

void st_registry_stop(struct st_session *session)
{
	int id;

	mutex_lock(&registry_lock);
	if (owner == session && running) {
		running = false;
		for (id = 0; id < STAGETRACE_MAX_DEVICES; id++)
			if (by_id[id])
				st_device_stop(by_id[id]);
		static_branch_disable(&stagetrace_key);
		synchronize_rcu();
	}
	mutex_unlock(&registry_lock);
}

void st_registry_release(struct st_session *session)
{
	unsigned int i;

	mutex_lock(&registry_lock);
	if (owner == session) {
		owner = NULL;
		for (i = 0; i < ARRAY_SIZE(removed); i++) {
			st_device_put(removed[i]);
			removed[i] = NULL;
		}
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
