/* SPDX-License-Identifier: MIT */
/*
 * Attaches the uprobes of a plan (see plan.h) to processes. It loads one copy of bpf/user.bpf.c for
 * each rule.
 */
#ifndef SOURCE_BPF_UPROBE_ATTACH_H
#define SOURCE_BPF_UPROBE_ATTACH_H

#include "source/bpf/channel.h"
#include "source/bpf/links.h"
#include "source/bpf/plan.h"

/* To start, set @channel, which will own the programs, and zero the rest. */
struct uprobe_attacher {
	struct channel *channel;
	pid_t process; /* the one process that its programs are for, or zero for all */
	struct program *programs;
	size_t count, capacity;
};

/*
 * Set up an attacher for @pid. Its @process stays zero if the shared programs will do: see
 * channel_mistakes_id().
 */
void uprobe_attacher_init(struct uprobe_attacher *attacher, struct channel *channel, pid_t pid);

/* Load now what @plans need, so that a new process waits for nothing but the attaching. */
int uprobe_attacher_prepare(struct uprobe_attacher *attacher, const struct plans *plans);

/* Attach the probes of @plan that end a frame, or those that begin one. */
int uprobe_attacher_attach(struct uprobe_attacher *attacher, const struct plan *plan, bool ends,
			   pid_t pid, struct links *links);

/* Attach a probe at the @address that a call returns to. */
int uprobe_attacher_attach_return(struct uprobe_attacher *attacher, uint64_t address, pid_t pid,
				  struct links *links);

void uprobe_attacher_release(struct uprobe_attacher *attacher);

#endif
