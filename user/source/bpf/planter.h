/* SPDX-License-Identifier: MIT */
/* Puts plans into processes. It loads one copy of bpf/user.bpf.c for each rule. */
#ifndef SOURCE_BPF_PLANTER_H
#define SOURCE_BPF_PLANTER_H

#include "source/bpf/channel.h"
#include "source/bpf/links.h"
#include "source/bpf/plan.h"

/* All zeroes but for @channel, which owns the programs, is the start. */
struct planter {
	struct channel *channel;
	pid_t process; /* if its programs are for that one alone */
	struct program *programs;
	size_t count, capacity;
};

/* One for process @pid, which has no @process if the usual programs will do. */
void planter_init(struct planter *planter, struct channel *channel, pid_t pid);

/* Load now what @plans need, so that a new process waits for nothing but the attaching. */
int planter_prepare(struct planter *planter, const struct plans *plans);

/* Attach the probes of @plan that end a frame, or those that begin one. */
int planter_plant(struct planter *planter, const struct plan *plan, bool ends, pid_t pid,
		  struct links *links);

/* Attach a probe at the @address that a call returns to. */
int planter_plant_return(struct planter *planter, uint64_t address, pid_t pid, struct links *links);

void planter_release(struct planter *planter);

#endif
