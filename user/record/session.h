/* SPDX-License-Identifier: MIT */
/*
 * One recording:
 *
 *	sources -> merge -> [interpreters] -> live profile and archive
 */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include "model/stream_naming.h"
#include "model/trace.h"
#include "record/archive.h"
#include "record/births.h"
#include "record/brood.h"
#include "record/follower.h"
#include "record/merge.h"
#include "record/target.h"
#include "source/bpf/bpf_source.h"
#include "interpret/gst/interpreter.h"
#include "source/memory/memory_source.h"
#include "source/module/linker.h"
#include "source/sample/sample_source.h"

struct session_settings {
	char **command; /* or NULL */
	int command_output; /* stands in for the terminal among its streams, unless zero */
	bool keep_arguments;
	struct stream_naming naming;
	bool no_preload;
	struct pid_list pids;
	struct follow_list follow;
	struct sample_choice samples;
	unsigned int phases; /* enum phase */
	const char *devices; /* or NULL */
	bool cycles;
	int64_t buffer;
	int64_t delay;
	int64_t duration; /* zero for no limit */
	struct bpf_options bpf;
	bool endless; /* it could run for ever, so nothing may grow */
	struct archive_settings archive;
	struct live_settings live;
	const char *options; /* for the dump, or NULL */
	note_handler *note;
};

static inline bool settings_have_process(const struct session_settings *settings)
{
	return settings->command || settings->pids.count || settings->follow.count;
}

/* A process that was running before it was traced. */
struct member {
	pid_t pid;
	int fd; /* a pidfd */
	struct source *probes; /* for its GStreamer, or NULL */
	int64_t unprobed_since; /* until they have gone in, or zero */
	bool is_target; /* of -p, and so a member to the end */
};

struct session {
	const struct session_settings *settings;
	struct target target;
	struct names names;
	struct trace_info info;
	struct trace_info
		extent; /* the same, from the first frame to the last, as a reader finds */

	struct source **sources;
	size_t source_count, source_capacity;
	struct memory_source *memory; /* one of them */
	struct memory_status memory_status; /* as of the latest pass */
	struct source *bpf; /* the one for the rest of eBPF, or NULL */
	struct error excuse; /* why it could not trace FFmpeg, or empty */
	struct source *module; /* the one for devices, or NULL */
	struct member members[TARGET_MAX_PIDS];
	size_t member_count;
	int64_t members_due;
	struct follower follower;
	struct births births;
	struct brood brood;
	bool crowded; /* there are more members than there is room for */
	bool told_of_closed_child;
	bool found; /* some process had something to trace; set by session_finish() */

	struct merge merge;
	struct event_sink merged; /* what follows the merge */
	struct gst_interpreter *gst;
	struct linker *linker; /* only with devices */
	struct live live;
	struct archive archive; /* the caller opens it, before session_start() */
	bool recording; /* the delay is over */
	bool broken; /* a pass has failed, and may have mislaid events */
	int failure; /* of a live profile that is needed */
	int wakers[2];
	size_t waker_count;

	int64_t begin_at, end_at, pass_at;
	int64_t released; /* the time up to which events have left the merge */
	int64_t period;
	uint64_t events, lost_events;
	uint64_t device_losses; /* those of the lost events that a device is to blame for */
	bool has_gauges, has_cycles;
};

/* Check the targets and get hold of the processes. session_close() must follow in any case. */
int session_open(struct session *session, const struct session_settings *settings,
		 struct error *error);

/* The session owns @source from now on, also after a failure. */
int session_add_source(struct session *session, struct source *source, struct error *error);

/* Launch the command, and record after the delay. */
int session_start(struct session *session, struct error *error);

/* Wait for the next pass and make it. Gives 1 while the recording should go on, and then 0. */
int session_step(struct session *session, struct error *error);

/* Stop the sources and complete the dump. The profile, and the command, live on. */
int session_finish(struct session *session, struct error *error);

/* End the wait for a pass whenever @fd is readable. The caller reads it after each step. */
void session_wake_on(struct session *session, int fd);

/* The processes that are being traced now. It has the shape of process_lister.list. */
size_t session_list_processes(void *session, pid_t pids[SAMPLE_MAX_PROCESSES]);

void session_close(struct session *session);

#endif
