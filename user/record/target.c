// SPDX-License-Identifier: MIT
#include "record/target.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/util.h"
#include "model/clock.h"

/*
 * The scheduler shares a CPU by threads, and a pipeline has hundreds. This gives one of ours the
 * weight of nine of them, which is enough for 64 cameras that overload two cores.
 */
#define RECORDER_NICENESS (-10)
/* How long an interrupted command is still recorded while it winds down. */
#define WIND_DOWN (3 * NS_PER_S)
/* After the command exits, wait this long for a process that it left behind to start tracing. */
#define ORPHAN_GRACE NS_PER_S
/*
 * The command may have got the same signal through its process group. Give it this long to exit
 * before we send it another.
 */
#define FORWARD_DELAY (300 * NS_PER_MS)
/*
 * Signals this close together count as one, since timeout(1) signals its child and then the group.
 */
#define REPEAT_LIMIT (100 * NS_PER_MS)

static int target_poll(struct target *target, int fd)
{
	/* A pidfd stays readable, and so is reported only once. */
	struct epoll_event event = { EPOLLIN | (fd == target->signal_fd ? 0 : EPOLLONESHOT),
				     { .fd = fd } };

	return epoll_ctl(target->fd, EPOLL_CTL_ADD, fd, &event);
}

static int target_add_pid(struct target *target, pid_t pid, struct error *error)
{
	int fd = proc_watch(pid);

	if (fd < 0 && errno == ESRCH)
		return error_set(error, -ESRCH,
				 "there is no process %d; find its id with 'pgrep -a'", pid);
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_set(
			error, -ESRCH,
			"%d is a thread; give the id of its process, which is Tgid in /proc/%d/status",
			pid, pid);
	if (fd >= 0)
		target->pid_fds[target->pid_count++] = fd;
	if (fd < 0 || target_poll(target, fd))
		return error_set(error, -errno, "cannot watch process %d: %s", pid,
				 strerror(errno));
	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0)
		return error_set(error, -ESRCH,
				 "process %d has exited; find a running one with 'pgrep -a'", pid);
	target->pids_alive++;
	return 0;
}

static bool signal_is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static sigset_t signals_caught(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGUSR1);
	if (!signal_is_ignored(SIGHUP))
		sigaddset(&set, SIGHUP);
	return set;
}

int target_open(struct target *target, const struct pid_list *pids, struct error *error)
{
	struct rlimit *files = &target->inheritance.open_files;
	sigset_t caught = signals_caught();
	int result = 0;

	*target = (struct target){ .stop_at = INT64_MAX };
	getrlimit(RLIMIT_MEMLOCK, &target->inheritance.locked_memory);
	/* Every traced process takes a descriptor. */
	getrlimit(RLIMIT_NOFILE, files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files->rlim_max, files->rlim_max });
	/* Threads inherit this, so it comes before any is started. A user's own choice stands. */
	target->inheritance.niceness = getpriority(PRIO_PROCESS, 0);
	if (!target->inheritance.niceness)
		setpriority(PRIO_PROCESS, 0, RECORDER_NICENESS);

	target->fd = epoll_create1(EPOLL_CLOEXEC);
	target->signal_fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	if (target->fd < 0 || target->signal_fd < 0 || target_poll(target, target->signal_fd))
		return error_set(error, -errno, "cannot watch for signals: %s", strerror(errno));
	for (size_t i = 0; !result && i < pids->count; i++)
		result = target_add_pid(target, pids->pids[i], error);
	return result;
}

void target_close(struct target *target)
{
	while (target->pid_count)
		close(target->pid_fds[--target->pid_count]);
	close(target->signal_fd);
	close(target->fd);
}

void target_catch_signals(struct target *target)
{
	sigset_t blocked = signals_caught();

	/*
	 * While these two are blocked, a write fails with an error instead of ending the process.
	 */
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &target->inheritance.blocked);
	/* If SIGCHLD were ignored, the kernel would discard the command's exit status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &target->inheritance.child_action);
}

int target_launch(struct target *target, char **argv, struct launch_hook hook, struct error *error)
{
	int pid;

	/* Adopt the command's orphans, so that waitpid() tells whether any are still alive. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid = command_launch(argv, &target->inheritance, hook, error);
	if (pid < 0)
		return pid;
	target->command = pid;
	target->running = target->has_children = true;
	return 0;
}

static void target_reap(struct target *target)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != target->command || !target->running)
			continue;
		target->running = false;
		target->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		target->exited_at = clock_now();
	}
	target->has_children = target->command && !pid;
}

static void target_interrupt(struct target *target, const struct signalfd_siginfo *info)
{
	int64_t now = clock_now();

	if (target->interrupts && now - target->interrupted_at < REPEAT_LIMIT)
		return;
	target->interrupted_at = now;
	target->signal = (int)info->ssi_signo;
	target->stop_at = now;
	if (!target->interrupts++ && target->running)
		target->stop_at += WIND_DOWN;
	/* A key that is pressed at the terminal reaches the command by itself. */
	if (info->ssi_code != SI_KERNEL || target->signal == SIGHUP)
		target->forward_at = MIN(now + FORWARD_DELAY, target->stop_at);
}

static void target_read_signals(struct target *target)
{
	struct signalfd_siginfo info;

	while (read(target->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			target_reap(target);
		else if (info.ssi_signo == SIGUSR1)
			target->dump_requested = true;
		else
			target_interrupt(target, &info);
	}
}

void target_update(struct target *target)
{
	struct epoll_event events[16];
	int count = epoll_wait(target->fd, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == target->signal_fd)
			target_read_signals(target);
		else
			target->pids_alive--;
	}
	if (target->running && target->forward_at && clock_now() >= target->forward_at) {
		/* A script's background job ignores SIGINT, and so does the command under it. */
		kill(target->command, signal_is_ignored(target->signal) ? SIGTERM : target->signal);
		target->forward_at = 0;
	}
}

bool target_is_over(const struct target *target, bool traced)
{
	int64_t now = clock_now();

	if (now >= target->stop_at)
		return true;
	if (target->running || target->pids_alive || traced)
		return false;
	if (!target->command)
		return target->pid_count;
	return !target->has_children || now - target->exited_at >= ORPHAN_GRACE;
}

bool target_is_ending(const struct target *target)
{
	return target->interrupts || (target->command && !target->running);
}

int target_wait(struct target *target)
{
	while (target->running && target->interrupts < 2) {
		poll(&(struct pollfd){ target->fd, POLLIN, 0 }, 1, target->forward_at ? 50 : -1);
		target_update(target);
	}
	return target->running ? 128 + target->signal : target->status;
}
