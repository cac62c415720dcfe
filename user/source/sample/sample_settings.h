/* SPDX-License-Identifier: MIT */
/* Which samplers are wanted, and of which processes. */
#ifndef SOURCE_SAMPLE_SAMPLE_SETTINGS_H
#define SOURCE_SAMPLE_SAMPLE_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum sampler_id {
	SAMPLER_CPU,
	SAMPLER_MEMORY,
	SAMPLER_PROCESS,
	SAMPLER_NETWORK,
	SAMPLER_DISK,
	SAMPLER_FREQUENCY,
	SAMPLER_THERMAL,
	SAMPLER_POWER,
	SAMPLER_GPU,
	SAMPLER_DEVICE, /* read through the kernel module, and not by this source */
	SAMPLER_THROTTLING, /* on whenever stages are traced; silent until the board throttles */
	SAMPLER_COUNT,
};

/* Throttling is sampled as often as the threads are, since it explains their figures. */
#define THROTTLING_HZ 2

/* A zeroed struct chooses no sampler. */
struct sample_choice {
	double hz[SAMPLER_COUNT];
	bool named[SAMPLER_COUNT]; /* named by itself, and not only through "all" */
	bool any;
};

#define SAMPLE_MAX_PROCESSES 256

/* Tells which processes are being traced now. Without @list, there will be none. */
struct process_lister {
	size_t (*list)(void *context, pid_t pids[SAMPLE_MAX_PROCESSES]);
	void *context;
};

#endif
