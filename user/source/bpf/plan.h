/* SPDX-License-Identifier: MIT */
/* Where the probes for one point of a spec go in one file, and what each is to do. */
#ifndef SOURCE_BPF_PLAN_H
#define SOURCE_BPF_PLAN_H

#include <limits.h>
#include <sys/types.h>

#include "interpret/probe/spec.h"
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

/* Those of one spec. All zeroes but for @spec is an empty set. */
struct plans {
	const struct probe_spec *spec;
	struct plan *first;
};

/* Takes over @file. A file that lacks the point fails once, and then has a plan with no plants. */
int plans_get(struct plans *plans, unsigned int point, int file, const struct plan **found,
	      struct error *error);

/* Whether the point is to be looked for in the file at @path. */
bool plans_want(const struct plans *plans, unsigned int point, const char *path);

void plans_release(struct plans *plans);

#endif
