/* SPDX-License-Identifier: MIT */
/* Where the probes for one point of a spec go in one file, and what each is to do. */
#ifndef SOURCE_BPF_PLAN_H
#define SOURCE_BPF_PLAN_H

#include <limits.h>
#include <sys/types.h>

#include "source/probe/spec.h"
#include "uapi/user_probes.h"

/* Places that share a rule. */
struct plant {
	struct probe_rule rule;
	uint64_t *offsets, *semaphores;
	size_t count, offset_capacity, semaphore_capacity;
};

struct plan {
	struct plan *next;
	unsigned int point;
	int file;
	dev_t device;
	ino_t inode;
	char path[PATH_MAX];
	struct plant *plants; /* none if the file does not have the point */
	size_t count, capacity;
};

/* Fill in the plants, from @plan's point and file. */
int plan_make(struct plan *plan, const struct probe_spec *spec, struct error *error);

/* Leaves no plants. */
void plan_release(struct plan *plan);

#endif
