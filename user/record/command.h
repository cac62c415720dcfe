/* SPDX-License-Identifier: MIT */
/* Starting the command that is to be traced. */
#ifndef RECORD_COMMAND_H
#define RECORD_COMMAND_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/error.h"

/*
 * The original values of settings that the recorder changes for itself, and restores for the
 * command.
 */
struct inheritance {
	sigset_t blocked;
	struct sigaction child_action;
	struct rlimit open_files;
	struct rlimit locked_memory; /* which libbpf raises before Linux 5.11 */
	int niceness;
	/*
	 * Unless zero, this replaces a terminal as the command's output, and /dev/null replaces one
	 * as its input.
	 */
	int output;
};

/* Whether @name could be run, so that a mistake is caught before anything is made or replaced. */
int command_check(const char *name, struct error *error);

/* Replace this process with the command. It returns only if that fails. */
int command_exec(char **argv, struct error *error);

/* Called after the fork. The child waits for it to return before it calls exec. */
struct launch_hook {
	void (*call)(void *context, pid_t pid);
	void *context;
};

/* Gives the command's pid, or a negative errno. */
int command_launch(char **argv, const struct inheritance *inheritance, struct launch_hook hook,
		   struct error *error);

#endif
