/* SPDX-License-Identifier: MIT */
/* The two ways to sample threads while they run: perf events, or timers inside the program. */
#ifndef SOURCE_STACKS_CPU_SAMPLER_H
#define SOURCE_STACKS_CPU_SAMPLER_H

#include "base/memory_budget.h"
#include "source/stacks/capture.h"

/* Only one thread at a time may call these, except that @wait may run beside the others. */
struct cpu_sampler {
	/* Sample @pid, and whatever it starts. Gives 0 or a negative errno. */
	int (*attach)(struct cpu_sampler *sampler, pid_t pid, struct captures *captures);
	void (*drain)(struct cpu_sampler *sampler, struct captures *captures);
	/* Sleep for @ns. With @eager, return as soon as there is a sample. */
	void (*wait)(struct cpu_sampler *sampler, int64_t ns, bool eager);
	void (*close)(struct cpu_sampler *sampler);
	int64_t ring_bytes; /* taken from the budget, and the caller's to return */
	int64_t ring_time; /* how long a busy CPU takes to fill its ring, or zero if not known */
	bool sees_kernel; /* or else only the time in user mode is sampled */
};

/*
 * Both kinds take a sample in each @period ns of a thread's CPU time. Opening one gives 0 or a
 * negative errno.
 */
int perf_sampler_open(struct cpu_sampler **sampler, int64_t period, struct memory_budget *budget);

#define TIMER_SAMPLER_VARIABLE_SIZE 64

/*
 * Fills in @variable, as NAME=VALUE. A command is sampled if it is launched with that in its
 * environment, and with the preloaded library.
 */
int timer_sampler_open(struct cpu_sampler **sampler, int64_t period,
		       char variable[TIMER_SAMPLER_VARIABLE_SIZE]);

#endif
