// SPDX-License-Identifier: MIT
#include "source/process/threads.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/proc.h"

struct search {
	pid_t pid, found;
};

/* The exe link disappears when an exiting thread gives up its memory. */
bool thread_is_alive(pid_t pid, pid_t thread)
{
	char path[64], first;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/exe", pid, thread);
	return readlink(path, &first, 1) > 0 || (errno != ENOENT && errno != ESRCH);
}

static void search_visit(void *context, pid_t thread)
{
	struct search *search = context;

	if (!search->found && thread_is_alive(search->pid, thread))
		search->found = thread;
}

pid_t thread_find_alive(pid_t pid)
{
	struct search search = { .pid = pid };
	char threads[32];

	if (thread_is_alive(pid, pid))
		return pid;
	snprintf(threads, sizeof(threads), "/proc/%d/task", pid);
	proc_list(threads, search_visit, &search);
	return search.found;
}
