/* SPDX-License-Identifier: MIT */
/*
 * The thread that takes captures at the right moments. It does nothing else, since unwinding may
 * have to read a large file first.
 */
#ifndef SOURCE_STACKS_COLLECTOR_H
#define SOURCE_STACKS_COLLECTOR_H

#include "source/stacks/cpu_route.h"
#include "source/stacks/python_stack.h"

#define COLLECTOR_MAX_PROCESSES 256

struct collected_process {
	pid_t pid;
	bool is_unsampled; /* no route reaches it, so a look is all that its running threads get */
	struct python_runtime python;
	size_t stack_size; /* how much to read of each stack; zero until a sample has had too little
			    */
	bool runs_deep; /* that is so for many running samples, which must then be fetched at once
			 */
};

struct collector;

/* It owns @route from now on, also after a failure. That may be NULL. NULL when out of memory. */
struct collector *collector_new(struct cpu_route *route, int64_t period);

/* The first call starts the thread. Gives 0, or why the route fails, so that the process is
 * unsampled. */
int collector_attach(struct collector *collector, pid_t pid);

/*
 * Set the processes whose threads are looked at. @frameless has the ids of the threads that have
 * had no frame of their own, whose waits seldom count. It is taken over, and left empty.
 */
void collector_set_processes(struct collector *collector, const struct collected_process *processes,
			     size_t count, struct table *frameless);

/* Append all that has been captured since the last call. */
void collector_take(struct collector *collector, struct captures *captures);

/* It does not wait for a thread that is stuck in a process's memory. @collector may be NULL. */
void collector_free(struct collector *collector);

#endif
