/* SPDX-License-Identifier: MIT */
/* What the eBPF source is asked to do. */
#ifndef SOURCE_BPF_BPF_SETTINGS_H
#define SOURCE_BPF_BPF_SETTINGS_H

#include <sys/types.h>

#include "base/memory_budget.h"
#include "interpret/probe/spec.h"
#include "model/names.h"
#include "source/source.h"

/*
 * The default --probe-rate, in traps a second. At 2 to 10 microseconds each, this is at most a
 * fifth of a core.
 */
#define BPF_DEFAULT_RATE "20000"

/* What the user asked for. */
struct bpf_options {
	struct probe_list probes;
	int64_t rate; /* zero for no limit */
	bool v4l2, fences, sched;
};

/* Calls @visit for the command or the processes of -p, and for each of their living descendants. */
struct process_walker {
	void (*walk)(void *context, void (*visit)(void *visitor, pid_t pid), void *visitor);
	void *context;
};

struct bpf_settings {
	const struct bpf_options *options;
	struct names *names;
	const char *command; /* the program that will be launched, or NULL */
	const pid_t *pids;
	size_t pid_count;
	struct process_walker traced;
	int64_t buffer;
	struct memory_budget *budget; /* for the rings, or NULL */
	bool alone; /* this is the recording's only source, so it fails if no probe works */
	note_handler *note;
	/*
	 * Receives the reason why FFmpeg could not be traced, which is only shown if nothing else
	 * was traced.
	 */
	struct error *ffmpeg_error;
};

#endif
