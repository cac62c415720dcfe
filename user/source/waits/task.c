// SPDX-License-Identifier: MIT
#include "source/waits/task.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/proc_memory.h"
#include "base/util.h"
#include "uapi/wait_table.h"

static int task_open(const struct task *task, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "task/%d/%s", task->id, name);
	return proc_open(task->pid, path);
}

static bool text_read(int fd, char *text, size_t size)
{
	ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	return length > 0;
}

static bool task_read(const struct task *task, const char *name, char *text, size_t size)
{
	int fd = task_open(task, name);
	bool done = text_read(fd, text, size);

	if (fd >= 0)
		close(fd);
	return done;
}

static bool task_stat(const struct task *task, struct proc_stat *stat)
{
	char text[1024];

	return task_read(task, "stat", text, sizeof(text)) && proc_stat_parse(stat, text);
}

void task_close(struct task *task)
{
	if (task->fd >= 0)
		close(task->fd);
	task->fd = -1;
}

/* Without CONFIG_SCHED_INFO there are only clock ticks, and no time waiting for a CPU. */
static bool task_update_coarsely(struct task *task)
{
	struct proc_stat stat;

	if (!task_stat(task, &stat))
		return false;
	task->cpu =
		(int64_t)(stat.user_ticks + stat.system_ticks) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	return true;
}

bool task_update(struct task *task)
{
	bool opening = task->fd < 0, found;
	char text[96], *rest;

	if (opening)
		task->fd = task_open(task, "schedstat");
	found = text_read(task->fd, text, sizeof(text));
	/* Most descriptors are left for the regions of programs that are yet to come. */
	if (opening && task->fd >= sysconf(_SC_OPEN_MAX) / 4)
		task_close(task);
	if (!found || !strcmp(text, "0 0 0\n"))
		return task_update_coarsely(task);
	task->cpu = strtoll(text, &rest, 10);
	task->cpu_wait = strtoll(rest, NULL, 10);
	return true;
}

uint32_t task_own_id(const struct task *task)
{
	char text[4096], *line;

	if (!task_read(task, "status", text, sizeof(text)) || !(line = strstr(text, "\nNSpid:\t")))
		return task->id;
	line[1 + strcspn(line + 1, "\n")] = '\0';
	return strtoul(strrchr(line, '\t'), NULL, 10);
}

static void descriptor_name(pid_t pid, int fd, char name[64])
{
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	length = readlink(path, name, 63);
	name[MAX(length, 0)] = '\0';
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

enum wait_reason descriptor_reason(pid_t pid, int fd)
{
	char name[64];

	descriptor_name(pid, fd, name);
	if (starts_with(name, "pipe:"))
		return WAIT_PIPE;
	if (starts_with(name, "socket:"))
		return WAIT_SOCKET;
	if (starts_with(name, "/dev/") && !starts_with(name, "/dev/shm/"))
		return WAIT_DEVICE;
	return *name == '/' ? WAIT_FILE : *name ? WAIT_POLL : WAIT_UNKNOWN;
}

uint32_t descriptor_inode(pid_t pid, int fd)
{
	char name[64];

	descriptor_name(pid, fd, name);
	if (!starts_with(name, "pipe:[") && !starts_with(name, "socket:["))
		return 0;
	return strtoull(strchr(name, '[') + 1, NULL, 10);
}

/* With WAIT_UNKNOWN, the first argument is a descriptor that decides the reason. */
static const struct system_call {
	long number;
	uint8_t reason, flags;
} system_calls[] = {
	{ SYS_futex, WAIT_CONDITION, 0 },
	{ SYS_nanosleep, WAIT_SLEEP, 0 },
	{ SYS_clock_nanosleep, WAIT_SLEEP, 0 },
	{ SYS_read, WAIT_UNKNOWN, 0 },
	{ SYS_readv, WAIT_UNKNOWN, 0 },
	{ SYS_pread64, WAIT_UNKNOWN, 0 },
	{ SYS_write, WAIT_UNKNOWN, EVENT_OUTPUT },
	{ SYS_writev, WAIT_UNKNOWN, EVENT_OUTPUT },
	{ SYS_pwrite64, WAIT_UNKNOWN, EVENT_OUTPUT },
	{ SYS_recvfrom, WAIT_SOCKET, 0 },
	{ SYS_recvmsg, WAIT_SOCKET, 0 },
	{ SYS_accept4, WAIT_SOCKET, 0 },
	{ SYS_connect, WAIT_SOCKET, 0 },
	{ SYS_sendto, WAIT_SOCKET, EVENT_OUTPUT },
	{ SYS_sendmsg, WAIT_SOCKET, EVENT_OUTPUT },
	{ SYS_ioctl, WAIT_DEVICE, 0 },
	{ SYS_openat, WAIT_FILE, 0 },
	{ SYS_fsync, WAIT_FILE, EVENT_OUTPUT },
	{ SYS_fdatasync, WAIT_FILE, EVENT_OUTPUT },
	{ SYS_ppoll, WAIT_POLL, 0 },
	{ SYS_pselect6, WAIT_POLL, 0 },
	{ SYS_epoll_pwait, WAIT_POLL, 0 },
	{ SYS_wait4, WAIT_EXIT, 0 },
	{ SYS_waitid, WAIT_EXIT, 0 },
#ifdef SYS_poll
	{ SYS_poll, WAIT_POLL, 0 },
	{ SYS_epoll_wait, WAIT_POLL, 0 },
#endif
#ifdef SYS_futex_time64
	{ SYS_futex_time64, WAIT_CONDITION, 0 },
	{ SYS_clock_nanosleep_time64, WAIT_SLEEP, 0 },
	{ SYS_ppoll_time64, WAIT_POLL, 0 },
#endif
};

/*
 * A mutex of glibc starts with three words: 2 if it has waiters, a count, and its holder. Gives
 * that if the @arguments of a futex call wait for such a word, and otherwise zero.
 */
static uint32_t futex_holder(const struct task *task, char *arguments)
{
	uint64_t address = strtoull(arguments, &arguments, 16);
	int command = (int)strtoull(arguments, &arguments, 16) & FUTEX_CMD_MASK;
	uint32_t words[3];

	if (command != FUTEX_WAIT || strtoull(arguments, NULL, 16) != FUTEX_CONTENDED ||
	    proc_memory_read(task->pid, address, words, sizeof(words)) != sizeof(words))
		return 0;
	return words[0] == FUTEX_CONTENDED ? words[2] : 0;
}

bool task_find_wait(const struct task *task, struct event *wait)
{
	struct proc_stat stat;
	char text[256], *rest;
	long number;

	if (!task_stat(task, &stat) || !strchr("SDI", stat.state))
		return false;
	/* Reading the call waits for an exec, which may hang in a file system. */
	if (stat.state == 'D' || !task_read(task, "syscall", text, sizeof(text)))
		return true;
	number = strtol(text, &rest, 10);
	for (size_t i = 0; rest != text && i < ARRAY_SIZE(system_calls); i++) {
		if (system_calls[i].number != number)
			continue;
		wait->flags |= system_calls[i].flags;
		wait->reason = system_calls[i].reason ?:
				       descriptor_reason(task->pid, (int)strtol(rest, NULL, 16));
		if (wait->reason == WAIT_CONDITION)
			wait->waker = futex_holder(task, rest);
	}
	return true;
}
