/* SPDX-License-Identifier: MIT */
/*
 * The thread that takes captures: it drains the CPU sampler, and looks at the waiting threads on
 * time. It leaves unwinding to the recorder's pass, since that may have to read a large file first.
 */
#ifndef SOURCE_STACKS_COLLECTOR_H
#define SOURCE_STACKS_COLLECTOR_H

#include "source/stacks/cpu_sampler.h"
#include "source/stacks/python_stack.h"

#define COLLECTOR_MAX_PROCESSES 256

struct collected_process {
	pid_t pid;
	bool is_unsampled; /* the CPU sampler cannot sample it, so looks stand in for that */
	bool runs_deep; /* many running samples need more stack, so each must be fetched at once */
	struct python_runtime python;
	size_t stack_size; /* how much to read of each stack; zero until a sample has too little */
};

struct collector;

/* It owns @sampler from now on, even if it fails. @sampler may be NULL. NULL when out of memory. */
struct collector *collector_new(struct cpu_sampler *sampler, int64_t period);

/* The first call starts the thread. Gives 0, or the reason why @pid cannot be sampled running. */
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
