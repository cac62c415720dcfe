// SPDX-License-Identifier: MIT
#include "base/pin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 8

static int pin_take(struct pin *pin, const char *path, int flags)
{
	pin->fd = open(path, O_PATH | O_CLOEXEC | flags);
	if (pin->fd < 0)
		return -errno;
	fstat(pin->fd, &pin->status);
	return 0;
}

static bool pin_is_ours(const struct pin *pin)
{
	return !pin->status.st_uid || pin->status.st_uid == geteuid();
}

/* A slash at the end would have the kernel follow a link. */
static int pin_take_entry(struct pin *pin, char *path)
{
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	return pin_take(pin, path, O_NOFOLLOW);
}

/*
 * Move @pin from the symbolic link at @path to its target. The kernel is left to follow links in
 * /proc, since their text, such as "pipe:[12]", need not be a path.
 */
static int pin_follow(struct pin *pin, char path[PATH_MAX])
{
	char target[PATH_MAX] = "";
	const char *slash = strrchr(path, '/');
	struct statfs system;
	bool magic = !fstatfs(pin->fd, &system) && system.f_type == PROC_SUPER_MAGIC;
	ssize_t length = readlinkat(pin->fd, "", target, sizeof(target) - 1);
	size_t kept = slash && *target != '/' ? (size_t)(slash + 1 - path) : 0;

	close(pin->fd);
	if (magic)
		return pin_take(pin, path, 0);
	if (length < 0 || kept + length >= PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(path + kept, target, length + 1);
	return pin_take_entry(pin, path);
}

int pin_open(struct pin *pin, const char *given)
{
	char path[PATH_MAX];
	int result;

	if (snprintf(path, sizeof(path), "%s", given) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	result = pin_take_entry(pin, path);
	pin->ours = !result && pin_is_ours(pin);
	for (int links = 0; !result && S_ISLNK(pin->status.st_mode); links++) {
		if (links == MAX_LINKS || !pin_is_ours(pin)) {
			pin_close(pin);
			return -ELOOP;
		}
		result = pin_follow(pin, path);
	}
	return result;
}

void pin_close(struct pin *pin)
{
	close(pin->fd);
}

int pin_reopen(const struct pin *pin, int flags)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", pin->fd);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}
