/* SPDX-License-Identifier: MIT */
/*
 * One recording:
 *
 *	sources -> merge -> [interpreters] -> dump and live profile
 */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include "model/trace.h"
#include "profile/profile.h"
#include "record/merge.h"
#include "record/target.h"
#include "source/bpf/bpf_source.h"
#include "source/gst/interpreter.h"
#include "source/memory/memory_source.h"
#include "source/module/linker.h"
#include "store/dump_writer.h"

struct session_settings {
	char **command; /* or NULL */
	struct pid_list pids;
	const char *devices; /* or NULL */
	bool cycles;
	int64_t buffer;
	int64_t delay;
	int64_t duration; /* zero for no limit */
	struct bpf_options bpf;
	note_handler *note;
};

struct session {
	const struct session_settings *settings;
	struct target target;
	struct names names;
	struct trace_info info;

	struct source **sources;
	size_t source_count, source_capacity;
	struct memory_source *memory; /* one of them */
	struct memory_status memory_status; /* as of the latest pass */
	struct source *probes[TARGET_MAX_PIDS]; /* those of them that probe for GStreamer */
	size_t probe_count;
	struct source *bpf; /* the one for the rest of eBPF, or NULL */
	struct error excuse; /* why it could not trace FFmpeg, or empty */
	struct source *module; /* the one for devices, or NULL */
	bool found; /* some process had something to trace; set by session_finish() */

	struct merge merge;
	struct event_sink merged; /* what follows the merge */
	struct gst_interpreter *gst;
	struct linker *linker; /* only with devices */
	int output;
	struct dump_writer *dump; /* NULL until the recording begins */
	struct profile *profile; /* NULL if it could not keep up */

	int64_t begin_at, end_at, pass_at;
	int64_t period;
	uint64_t events, lost_events;
	uint64_t device_losses; /* the lost events that a device, and no buffer of ours, is to blame
				   for */
	bool has_gauges, has_cycles;
	uint64_t unwritten_events; /* in the live profile, but lost to a slow disk */
};

/* Check the targets and get hold of the processes. session_close() must follow in any case. */
int session_open(struct session *session, const struct session_settings *settings,
		 struct error *error);

/* The session owns @source from now on, also after a failure. */
int session_add_source(struct session *session, struct source *source, struct error *error);

/* Launch the command, and record into @output, which stays the caller's, after the delay. */
int session_start(struct session *session, int output, struct error *error);

/* Wait for the next pass and make it. Gives 1 while the recording should go on, and then 0. */
int session_step(struct session *session, struct error *error);

/* Stop the sources and complete the dump. The profile, and the command, live on. */
int session_finish(struct session *session, struct error *error);

void session_close(struct session *session);

#endif
