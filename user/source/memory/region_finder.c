// SPDX-License-Identifier: MIT
#include "source/memory/region_finder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc_memory.h"

static bool link_is(int directory, const char *name, const char *link)
{
	char target[64];

	return readlinkat(directory, name, target, sizeof(target)) == (ssize_t)strlen(link) &&
	       !memcmp(target, link, strlen(link));
}

/*
 * The program can replace the file at any time, and merely opening a device file can have side
 * effects. So pin the file with O_PATH, and check it before opening it.
 */
static int region_open(int directory, const char *name, const char *link)
{
	int pinned = openat(directory, name, O_PATH | O_CLOEXEC), fd = -ENOENT;
	struct stat status;
	char path[32];

	if (pinned < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	if (link_is(AT_FDCWD, path, link) && !fstat(pinned, &status) && S_ISREG(status.st_mode)) {
		fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
		fd = fd < 0 ? -errno : fd;
	}
	close(pinned);
	return fd;
}

static int region_visit(int directory, const char *name, const char *link, pid_t pid,
			listener_handler *handler, void *context)
{
	int fd = region_open(directory, name, link), result;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	result = handler(context, pid, fd);
	close(fd);
	return result;
}

int finder_search_link(pid_t pid, const char *link, listener_handler *handler, void *context)
{
	const struct dirent *entry;
	char path[32];
	int result = 0;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return -errno;
	while (!result && (entry = readdir(fds))) {
		errno = 0;
		if (link_is(dirfd(fds), entry->d_name, link))
			result = region_visit(dirfd(fds), entry->d_name, link, pid, handler,
					      context);
		else if (errno == EACCES)
			result = -EACCES;
	}
	closedir(fds);
	return result;
}

int finder_search_fds(pid_t pid, listener_handler *handler, void *context)
{
	return finder_search_link(pid, REGION_LINK, handler, context);
}

int finder_search_maps(pid_t pid, bool (*is_known)(void *context, ino_t inode),
		       listener_handler *handler, void *context)
{
	FILE *maps = proc_memory_open(pid, "maps");
	uint64_t from, to, offset, inode;
	char path[80], line[256];
	int result = 0;

	/* If reading the mappings hangs, the process is searched again later. */
	if (!maps)
		return errno == ETIMEDOUT ? 0 : -errno;
	while (!result && fgets(line, sizeof(line), maps)) {
		if (!strstr(line, " " REGION_LINK "\n") ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64, &from, &to,
			   &offset, &inode) != 4 ||
		    offset || is_known(context, inode))
			continue;
		snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, from,
			 to);
		result = region_visit(AT_FDCWD, path, REGION_LINK, pid, handler, context);
	}
	fclose(maps);
	return result;
}

bool finder_sees_plugin(pid_t pid)
{
	FILE *maps = proc_memory_open(pid, "maps");
	char line[PATH_MAX + 128];
	bool seen = !maps;

	while (!seen && fgets(line, sizeof(line), maps))
		seen = strstr(line, "/libgststagetrace.so");
	if (maps)
		fclose(maps);
	return seen;
}
