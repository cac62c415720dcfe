/* SPDX-License-Identifier: MIT */
/* The two ways to sample threads while they run: perf events, or timers inside the program. */
#ifndef SOURCE_STACKS_CPU_ROUTE_H
#define SOURCE_STACKS_CPU_ROUTE_H

#include "base/memory_budget.h"
#include "source/stacks/capture.h"

/* One thread at a time calls these, but for @wait, which may run beside the others. */
struct cpu_route {
	/* Sample @pid, and whatever it starts. Gives 0 or a negative errno. */
	int (*attach)(struct cpu_route *route, pid_t pid, struct captures *captures);
	void (*drain)(struct cpu_route *route, struct captures *captures);
	/* Sleep for @ns, but if @eager only until there is a sample. */
	void (*wait)(struct cpu_route *route, int64_t ns, bool eager);
	void (*close)(struct cpu_route *route);
	int64_t ring_bytes; /* taken from the budget, and the caller's to return */
	bool sees_kernel; /* or else only the time in user mode is sampled */
};

/*
 * Each takes a sample in each @period ns of a thread's CPU time, and fails with a negative errno.
 */
int perf_sampler_open(struct cpu_route **route, int64_t period, struct memory_budget *budget);

#define TIMER_SAMPLER_VARIABLE_SIZE 64

/* A command that is launched with @variable, NAME=VALUE, and the preloaded library takes part. */
int timer_sampler_open(struct cpu_route **route, int64_t period,
		       char variable[TIMER_SAMPLER_VARIABLE_SIZE]);

#endif
