/* SPDX-License-Identifier: MIT */
/*
 * What /proc says of a process, which may have gone at any moment. None of this waits for the
 * process: its maps, cmdline and environ, which do, are in proc_memory.h.
 */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* From /proc/PID/stat. */
struct proc_stat {
	char name[64];
	char state; /* as in ps, such as 'R' or 'Z' */
	pid_t parent;
	uint64_t user_ticks, system_ticks;
	uint64_t threads;
	uint64_t start_ticks; /* since boot; tells it from others that have had its id */
	uint64_t resident_pages;
	uint64_t stack_start; /* moves with each exec; zero if we may not look into the process */
	bool is_thread; /* and not the main one */
};

bool proc_stat_parse(struct proc_stat *stat, const char *text);

/* Of a process or a thread. */
bool proc_stat_read(struct proc_stat *stat, pid_t id);

/* A descriptor of its file @name, or a negative errno. */
int proc_open(pid_t pid, const char *name);

/* As pidfd_open(2): a descriptor that is readable once it has exited, or -1 and errno. */
int proc_watch(pid_t pid);

/* Its real user, which a setuid program does not change. False if it has gone. */
bool proc_user(pid_t pid, uid_t *user);

/* Visit the numbers in a directory, such as /proc or /proc/PID/task. False if it is not there. */
bool proc_list(const char *directory, void (*visit)(void *context, pid_t id), void *context);

#endif
