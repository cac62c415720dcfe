/* SPDX-License-Identifier: MIT */
/* A tracepoint, as its format file describes it. That needs no BTF. */
#ifndef SOURCE_BPF_TRACEPOINT_H
#define SOURCE_BPF_TRACEPOINT_H

#include "base/error.h"
#include "source/bpf/channel.h"

struct tracepoint {
	const char *system, *name;
	const char *need; /* what a kernel without it lacks, and what to do */
	struct {
		const char *name; /* NULL after the last */
		uint32_t *offset;
	} fields[7];
};

/* Store the offsets of its fields, and give its id. Fails with -EOPNOTSUPP if it is not there. */
int tracepoint_describe(const struct tracepoint *tracepoint, const char *option,
			struct error *error);

/* Explain @err from loading or attaching a program for @option. */
int tracepoint_fail(const char *option, int err, struct error *error);

#endif
