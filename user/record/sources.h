/* SPDX-License-Identifier: MIT */
/* The sources of a recording: which ones the settings ask for, and their start and end. */
#ifndef RECORD_SOURCES_H
#define RECORD_SOURCES_H

#include "record/settings.h"
#include "source/memory/memory_source.h"

/* All zeroes but the first three is an empty set. */
struct sources {
	const struct session_settings *settings;
	struct names *names;
	struct memory_budget *budget;

	struct source **list;
	size_t count, capacity;
	struct memory_source *memory; /* one of them */
	struct source *bpf; /* the one for the rest of eBPF, or NULL */
	struct source *module; /* the one for devices, or NULL */
	struct source *kernel; /* the one for probes in the kernel, or NULL */
	const char
		*stack_variable; /* what the command needs in its environment for stacks, or NULL */
	struct error excuse; /* why FFmpeg could not be traced, or empty */
	struct python_probes python_probes;

	/* These two are complete after sources_close(). */
	bool found; /* some process had something to trace */
	uint64_t device_losses; /* the lost events that a device is to blame for */
};

/* All but the stacks', and eBPF's, which comes after the processes of -p have been checked. */
int sources_open(struct sources *sources, struct process_lister lister, struct error *error);
int sources_open_stacks(struct sources *sources, struct process_lister lister, struct error *error);
int sources_open_bpf(struct sources *sources, struct error *error);

/* The set owns @source from now on, also after a failure. */
int sources_add(struct sources *sources, struct source *source, struct error *error);

/* Close one of them. */
void sources_remove(struct sources *sources, struct source *source);

/* The delay is over. @command is zero if none has been launched. */
int sources_start(struct sources *sources, pid_t command, struct error *error);

/* It may be called again. */
void sources_close(struct sources *sources);

#endif
