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

bool task_stat(const struct task *task, struct proc_stat *stat)
{
	char text[1024];

	return task_read(task, "stat", text, sizeof(text)) && proc_stat_parse(stat, text);
}

void task_close(struct task *task)
{
	if (task->fd >= 0)
		close(task->fd);
	task->fd = -1;
	if (task->call_fd)
		close(task->call_fd - 1);
	task->call_fd = 0;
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

/*
 * Keep a descriptor open only within the first quarter of the limit. The rest are left for the
 * regions of future programs.
 */
static bool descriptor_is_scarce(int fd)
{
	return fd >= sysconf(_SC_OPEN_MAX) / 4;
}

bool task_update(struct task *task)
{
	bool opening = task->fd < 0, found;
	char text[96], *rest;

	if (opening)
		task->fd = task_open(task, "schedstat");
	found = text_read(task->fd, text, sizeof(text));
	if (opening && descriptor_is_scarce(task->fd))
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
 * A mutex of glibc starts with three words: 2 if it has waiters, a count, and its holder. Gives the
 * holder if @call waits for such a word, and otherwise zero.
 */
static uint32_t futex_holder(const struct task *task, const struct task_call *call)
{
	uint32_t words[3];

	if (!task_call_is_for_lock(call) ||
	    proc_memory_read(task->pid, call->arguments[0], words, sizeof(words)) != sizeof(words))
		return 0;
	return words[0] == FUTEX_CONTENDED ? words[2] : 0;
}

bool task_call_is_for_lock(const struct task_call *call)
{
	return call->reason == WAIT_CONDITION &&
	       (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
	       call->arguments[2] == FUTEX_CONTENDED;
}

/* @text is a number, six arguments unless that is -1, the stack pointer and the program counter. */
static const struct system_call *call_parse(const char *text, struct task_call *call)
{
	uintptr_t words[8] = { 0 };
	size_t count = 0;
	char *rest;
	long number = strtol(text, &rest, 10);

	while (*rest == ' ' && count < ARRAY_SIZE(words))
		words[count++] = strtoull(rest + 1, &rest, 16);
	*call = (struct task_call){ 0 };
	if (count < 2)
		return NULL;
	*call = (struct task_call){ { words[0], words[1], words[2] },
				    words[count - 2],
				    words[count - 1] };
	for (size_t i = 0; i < ARRAY_SIZE(system_calls); i++) {
		if (system_calls[i].number != number)
			continue;
		call->reason = system_calls[i].reason;
		return &system_calls[i];
	}
	return NULL;
}

static bool stat_sleeps(const struct proc_stat *stat)
{
	return strchr("SDI", stat->state);
}

bool task_find_wait(const struct task *task, struct event *wait)
{
	const struct system_call *known;
	struct task_call call;
	struct proc_stat stat;
	char text[256];

	if (!task_stat(task, &stat) || !stat_sleeps(&stat))
		return false;
	/*
	 * Reading the syscall file blocks during an exec, which may hang in a file system. So skip
	 * it for a thread in state D.
	 */
	if (stat.state == 'D' || !task_read(task, "syscall", text, sizeof(text)))
		return true;
	known = call_parse(text, &call);
	if (known) {
		wait->flags |= known->flags;
		wait->reason =
			known->reason ?: descriptor_reason(task->pid, (int)call.arguments[0]);
		wait->waker = futex_holder(task, &call);
	}
	return true;
}

bool task_read_call(struct task *task, struct task_call *call)
{
	int fd = task->call_fd ? task->call_fd - 1 : task_open(task, "syscall");
	struct proc_stat stat;
	char text[256];
	bool is_seen = text_read(fd, text, sizeof(text));

	if (!task->call_fd && fd >= 0 && descriptor_is_scarce(fd))
		close(fd);
	else if (fd >= 0)
		task->call_fd = fd + 1;
	call_parse(text, call);
	return is_seen ? call->pc != 0 : task_stat(task, &stat) && stat_sleeps(&stat);
}
