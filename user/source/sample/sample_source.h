/* SPDX-License-Identifier: MIT */
/* The source for gauges that are read from /proc and /sys, each sampler at its own rate. */
#ifndef SOURCE_SAMPLE_SAMPLE_SOURCE_H
#define SOURCE_SAMPLE_SAMPLE_SOURCE_H

#include <sys/types.h>

#include "model/names.h"
#include "source/source.h"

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
	SAMPLER_COUNT,
};

/* All zeroes is none. */
struct sample_choice {
	double hz[SAMPLER_COUNT];
	bool named[SAMPLER_COUNT]; /* and not only part of "all" */
	bool any;
};

/* Add NAME[@HZ][,...] to @choice. */
int sample_choice_parse(void *choice, const char *text, struct error *error);

#define SAMPLE_MAX_PROCESSES 256

/* Tells which processes are being traced now. Without @list, there will be none. */
struct process_lister {
	size_t (*list)(void *context, pid_t pids[SAMPLE_MAX_PROCESSES]);
	void *context;
};

/* Whether that sampler finds anything here: 0 or -ENODEV, and either way a sentence in @detail. */
int sample_source_check(enum sampler_id id, struct error *detail);

/*
 * A sampler that finds nothing to read is a failure if it was named, and otherwise goes to @note.
 * Sampling begins with the first read.
 */
int sample_source_open(struct source **source, struct names *names,
		       const struct sample_choice *choice, struct process_lister processes,
		       note_handler *note, struct error *error);

#endif
