/* SPDX-License-Identifier: MIT */
/*
 * The probes on known functions of a library, in one process, for programs that use bpf/returns.h.
 *
 * A function's end is seen at its return instructions, and at those of the code that it jumps to.
 * Where that cannot be known, as with a jump through a pointer, a return is missed at first, and
 * the caller then gets a probe at the instruction that it returns to.
 */
#ifndef SOURCE_BPF_HOOKS_H
#define SOURCE_BPF_HOOKS_H

#include "base/table.h"
#include "source/bpf/links.h"
#include "source/elf/symbols.h"
#include "uapi/channel.h"

/*
 * A function to probe. Each probe is a trap in the traced process, so there are as few as possible.
 */
struct hook {
	const char *function;
	const char *program; /* for its entry; list the hooks of one program next to each other */
	bool returns; /* the program calls returns_expect() */
	bool optional; /* not every version has it */
	bool wrapper; /* it only jumps to a function that has no name, which gets the probes */
};

/* For an empty set, fill in @pid, @object and the group of @links, and zero the rest. */
struct hooks {
	pid_t pid;
	struct bpf_object *object;
	struct links links;
	struct table escaping; /* functions whose return may be missed, by offset in their file */
	struct table callers; /* return addresses that have a probe */
	uint64_t site; /* the function that last missed a return */
	bool site_escapes;
};

/* -ENOEXEC if the file lacks a function that is not optional. */
int hooks_attach(struct hooks *hooks, const struct symbols *symbols, const struct hook *list,
		 size_t count);

/*
 * Handle a call whose return was not seen, and probe its caller if that would help. True if the
 * call may have returned unseen, and false if it never returned.
 */
bool hooks_take_missed(struct hooks *hooks, const struct missed_return *missed);

/* Leaves an empty set. */
void hooks_release(struct hooks *hooks);

#endif
