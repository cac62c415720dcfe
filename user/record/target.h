/* SPDX-License-Identifier: MIT */
/* What is being traced, a command or running processes, and the signals that end the recording. */
#ifndef RECORD_TARGET_H
#define RECORD_TARGET_H

#include <stdint.h>
#include <sys/types.h>

#include "record/command.h"

#define TARGET_MAX_PIDS 256

struct pid_list {
	pid_t pids[TARGET_MAX_PIDS];
	size_t count;
};

struct target {
	int fd; /* readable when target_update() has something to do */
	int signal_fd;
	int pid_fds[TARGET_MAX_PIDS];
	size_t pid_count, pids_alive;
	struct inheritance inheritance;

	pid_t command; /* zero if there is none */
	bool running; /* the command is still running */
	bool has_children; /* the command, or a process that it left behind, is alive */
	int status; /* the command's exit status, as a shell gives it */
	int64_t exited_at;

	bool dump_requested; /* by SIGUSR1; the owner clears it */
	int signal; /* the latest signal that asked us to stop */
	unsigned int interrupts;
	int64_t interrupted_at;
	int64_t forward_at; /* when to pass @signal on to the command, or zero */
	int64_t stop_at;
};

/* Fails if a process is gone. After a failure too, target_close() must follow. */
int target_open(struct target *target, const struct pid_list *pids, struct error *error);
void target_close(struct target *target);

/* From now on, signals reach target_update() and do not end the process. */
void target_catch_signals(struct target *target);

int target_launch(struct target *target, char **argv, struct launch_hook hook, struct error *error);

/* Take note of signals and exits, without waiting. */
void target_update(struct target *target);

/* Whether the recording should end. @traced says that a traced process is still alive. */
bool target_is_over(const struct target *target, bool traced);

/* Whether a signal or the command's exit has started a timer that target_is_over() checks. */
bool target_is_ending(const struct target *target);

/* Wait for the command and give its exit status. A second interrupt ends the wait. */
int target_wait(struct target *target);

#endif
