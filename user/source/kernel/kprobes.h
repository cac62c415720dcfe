/* SPDX-License-Identifier: MIT */
/*
 * Our lines in tracefs's kprobe_events. A probe that is defined there can follow pointers without
 * eBPF, can wait for many returns at once, and has a count of the hits that it missed.
 */
#ifndef SOURCE_KERNEL_KPROBES_H
#define SOURCE_KERNEL_KPROBES_H

#include <stdio.h>

#include "interpret/probe/spec.h"
#include "source/kernel/kallsyms.h"

#define KPROBES_MAX (2 * PROBE_MAX_SPECS)

/* A zeroed struct is closed. The files are kept open, so that they still work after --user. */
struct kprobes {
	FILE *events, *profile;
	struct kallsyms symbols; /* until kprobes_unlock() */
	char group[32];
	unsigned int count;
	struct kprobe_counts {
		uint64_t hits, misses;
	} counts[KPROBES_MAX];
};

/*
 * This also removes probes left by a recorder that was killed, meaning any of ours that nobody is
 * attached to. So that it cannot remove new ones too, other recorders wait here until
 * kprobes_unlock(). Gives 0 or a negative errno.
 */
int kprobes_open(struct kprobes *kprobes, const char *root);
void kprobes_unlock(struct kprobes *kprobes);

/*
 * Gives the new event's number, or a negative errno. At an entry, it has the fields "frame" and
 * "stream" if @point takes them from arguments. For a number behind a pointer, it also has the
 * string "frame_read" or "stream_read", which has no length if the memory could not be read.
 */
int kprobes_define(struct kprobes *kprobes, const struct probe_point *point, bool at_return);
void kprobes_event_name(const struct kprobes *kprobes, unsigned int number, char name[48]);

/* Bring @counts up to date. */
void kprobes_count(struct kprobes *kprobes);

/* Every perf event on the probes must have been closed first. */
void kprobes_close(struct kprobes *kprobes);

#endif
