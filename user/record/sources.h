/* SPDX-License-Identifier: MIT */
/* The sources of a recording: which ones the settings ask for, and their start and end. */
#ifndef RECORD_SOURCES_H
#define RECORD_SOURCES_H

#include "record/settings.h"
#include "source/memory/memory_source.h"

/* For an empty set, fill in the first three members and zero the rest. */
struct sources {
	const struct session_settings *settings;
	struct names *names;
	struct memory_budget *budget;

	struct source **list;
	size_t count, capacity;
	struct memory_source *memory; /* this and the next three are also in @list */
	struct source *bpf; /* for all eBPF but GStreamer's probes, or NULL */
	struct source *module; /* the one for devices, or NULL */
	struct source *kernel; /* the one for probes in the kernel, or NULL */
	/* What the command needs in its environment for stacks, or NULL. */
	const char *stack_variable;
	struct error ffmpeg_error; /* why FFmpeg could not be traced, or empty */
	struct python_probes python_probes;

	/* These two are complete after sources_close(). */
	bool found; /* some process had something to trace */
	uint64_t device_losses; /* the lost events that a device is to blame for */
};

/*
 * Open every source but two, which have their own functions: call stacks, and eBPF, which is opened
 * after the processes of -p have been checked.
 */
int sources_open(struct sources *sources, struct process_lister lister, struct error *error);
int sources_open_stacks(struct sources *sources, struct process_lister lister,
			bool (*has_frames)(void *context, uint32_t thread), struct error *error);
int sources_open_bpf(struct sources *sources, struct process_walker traced, struct error *error);

/* The set owns @source from now on, also after a failure. */
int sources_add(struct sources *sources, struct source *source, struct error *error);

/* Close @source, and take it out of the set. */
void sources_remove(struct sources *sources, struct source *source);

/* Start recording, once the delay is over. @command is zero if none has been launched. */
int sources_start(struct sources *sources, pid_t command, struct error *error);

/* Safe to call twice. */
void sources_close(struct sources *sources);

#endif
