// SPDX-License-Identifier: MIT
#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A vendor's toolchain may have the headers of a kernel before 5.3. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_THREADS = 20,
	STAT_START_TICKS = 22,
	STAT_RESIDENT_PAGES = 24,
	STAT_STACK_START = 28,
	STAT_EXIT_SIGNAL = 38,
};

/* The name, in brackets, may hold anything, so the fields are counted from the last bracket. */
bool proc_stat_parse(struct proc_stat *stat, const char *text)
{
	const char *name = strchr(text, '('), *end = strrchr(text, ')');
	uint64_t fields[STAT_EXIT_SIGNAL + 1] = { 0 };
	int field = STAT_PARENT;
	char *next;

	if (!name || !end || end < name || strlen(end) < strlen(") S"))
		return false;
	for (text = end + strlen(") S"); field <= STAT_EXIT_SIGNAL; field++, text = next) {
		fields[field] = strtoull(text, &next, 10);
		if (next == text)
			break;
	}
	*stat = (struct proc_stat){ .state = end[2],
				    .parent = (pid_t)fields[STAT_PARENT],
				    .user_ticks = fields[STAT_USER_TICKS],
				    .system_ticks = fields[STAT_SYSTEM_TICKS],
				    .threads = fields[STAT_THREADS],
				    .start_ticks = fields[STAT_START_TICKS],
				    .resident_pages = fields[STAT_RESIDENT_PAGES],
				    .stack_start = fields[STAT_STACK_START],
				    /* Only a thread has no signal for its exit. */
				    .is_thread = (int64_t)fields[STAT_EXIT_SIGNAL] < 0 };
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(end - name - 1), name + 1);
	return field > STAT_RESIDENT_PAGES;
}

int proc_open(pid_t pid, const char *name)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static bool text_read(pid_t pid, const char *name, char *text, size_t size)
{
	int fd = proc_open(pid, name);
	ssize_t length;

	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

bool proc_stat_read(struct proc_stat *stat, pid_t id)
{
	char text[1024];

	return text_read(id, "stat", text, sizeof(text)) && proc_stat_parse(stat, text);
}

int proc_watch(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* A newline in the name, which comes first, is escaped. */
bool proc_user(pid_t pid, uid_t *user)
{
	char text[1024];
	const char *line;

	if (!text_read(pid, "status", text, sizeof(text)) || !(line = strstr(text, "\nUid:")))
		return false;
	*user = (uid_t)strtoul(line + strlen("\nUid:"), NULL, 10);
	return true;
}

bool proc_list(const char *directory, void (*visit)(void *context, pid_t id), void *context)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;

	if (!listing)
		return false;
	while ((entry = readdir(listing)))
		if (*entry->d_name >= '1' && *entry->d_name <= '9')
			visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(listing);
	return true;
}
