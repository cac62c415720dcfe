/* SPDX-License-Identifier: MIT */
/* Starting the command that is to be traced. */
#ifndef RECORD_COMMAND_H
#define RECORD_COMMAND_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/error.h"

/* What the recorder changes in itself, and the command must inherit as it was. */
struct inheritance {
	sigset_t blocked;
	struct sigaction child_action;
	struct rlimit open_files;
	struct rlimit locked_memory; /* which libbpf raises before Linux 5.11 */
	int output; /* unless zero, the command gets this and no input in place of a terminal */
};

/* Whether @name could be run, so that a mistake is caught before anything is made or replaced. */
int command_check(const char *name, struct error *error);

/* Become the command. It returns only if that fails. */
int command_exec(char **argv, struct error *error);

/* Is called when the command has a process, which waits to call exec until it returns. */
struct launch_hook {
	void (*call)(void *context, pid_t pid);
	void *context;
};

/* Gives its pid. */
int command_launch(char **argv, const struct inheritance *inheritance, struct launch_hook hook,
		   struct error *error);

#endif
