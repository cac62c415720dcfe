/* SPDX-License-Identifier: MIT */
/*
 * Turns one point of a --probe, such as a function's name, into a plan: the offsets in one file
 * that get uprobes, and the rule that each follows.
 */
#ifndef SOURCE_BPF_PLAN_H
#define SOURCE_BPF_PLAN_H

#include <limits.h>
#include <sys/types.h>

#include "interpret/probe/spec.h"
#include "uapi/user_probes.h"

/* Places that share a rule. */
struct probe_group {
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
	struct probe_group *groups; /* none if the file does not have the point */
	size_t count, capacity;
};

/* The plans of one --probe. For an empty set, fill in @spec and zero the rest. */
struct plans {
	const struct probe_spec *spec;
	struct plan *first;
};

/*
 * Find or make the plan for @point in @file, which this takes over. For a file that lacks the
 * point, the first call fails, and later calls give a plan with no groups.
 */
int plans_get(struct plans *plans, unsigned int point, int file, const struct plan **found,
	      struct error *error);

/* Whether the point is to be looked for in the file at @path. */
bool plans_want(const struct plans *plans, unsigned int point, const char *path);

void plans_release(struct plans *plans);

#endif
