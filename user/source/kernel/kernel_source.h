/* SPDX-License-Identifier: MIT */
/*
 * The source for --probe on the kernel's own functions and tracepoints. It works without eBPF too.
 */
#ifndef SOURCE_KERNEL_KERNEL_SOURCE_H
#define SOURCE_KERNEL_KERNEL_SOURCE_H

#include "base/memory_budget.h"
#include "interpret/probe/spec.h"
#include "model/names.h"
#include "source/source.h"

/* What these point to outlives the source. */
struct kernel_settings {
	const struct probe_spec *specs;
	size_t count;
	struct names *names;
	int64_t buffer;
	struct memory_budget *budget; /* for the rings */
	int64_t rate; /* hits a second past which a probe is removed; zero for no limit */
	note_handler *note;
};

/* Checks every probe and attaches it, so that a refusal comes before the command starts. */
int kernel_source_open(struct source **source, const struct kernel_settings *settings,
		       struct error *error);

/*
 * Whether this process can probe the kernel's functions, and its tracepoints. Nothing is attached.
 */
int kernel_source_check_functions(struct error *error);
int kernel_source_check_tracepoints(struct error *error);

/* Until this call nothing is reported, and the source must not be read. */
void kernel_source_start(struct source *source);

#endif
