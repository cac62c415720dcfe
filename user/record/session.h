/* SPDX-License-Identifier: MIT */
/*
 * One recording:
 *
 *	sources -> event chain -> live profile and archive
 */
#ifndef RECORD_SESSION_H
#define RECORD_SESSION_H

#include "record/attachments.h"
#include "record/event_chain.h"

struct session {
	const struct session_settings *settings;
	struct memory_budget budget;
	struct session *next; /* the session of another user: see user_sessions.h */
	struct event_sink forward; /* if set, events go here instead of to @live and @archive */
	struct target target;
	struct names names;
	struct trace_info info;
	struct trace_info
		/* Like @info, but from the first frame to the last, as a reader would find it. */
		extent;
	pid_t cores_noted_for; /* the last listed process when @extent's cores were counted */

	struct sources sources;
	struct attachments attachments;
	struct memory_status memory_status; /* as of the latest pass */
	struct event_chain chain;
	struct live live;
	struct archive archive; /* the caller opens it, before session_start() */
	bool recording; /* the delay is over */
	bool broken; /* a pass has failed, and may have lost events without counting them */
	int failure; /* the error that ended a live profile which is needed */
	int wakers[2];
	size_t waker_count;

	int64_t begin_at, end_at, pass_at;
	int64_t released; /* the time up to which events have left the merge */
	int64_t period;
	int64_t lag; /* how long events that have been read may wait in the merge */
	int64_t flush_at;
	int64_t active_at; /* the latest pass that had a frame */
	int64_t longest_period; /* the longest time between passes that a source allows, or zero */
	uint64_t events, lost_events;
	uint64_t lost_for[GAP_CAUSE_COUNT];
	int64_t blind_time, blind_until; /* how long any probes were detached, and until when */
	bool has_gauges, has_cycles;
};

#define for_each_session(each, first) for ((each) = (first); (each); (each) = (each)->next)

struct session_totals {
	uint64_t events, lost_events, invalid_events;
	uint64_t lost_for[GAP_CAUSE_COUNT];
	int64_t blind_time;
	uint64_t lost_to_slow_disk, lost_to_full_disk;
	uint64_t triggers, files;
	bool disk_is_full;
};

/* The sums over @session and the sessions that are linked after it. */
struct session_totals session_totals(const struct session *session);

/*
 * Check the targets and get hold of the processes. session_close() must follow even after a
 * failure.
 */
int session_open(struct session *session, const struct session_settings *settings,
		 struct error *error);

/* Launch the command, and record after the delay. */
int session_start(struct session *session, struct error *error);

/* Wait for the next pass and make it. Gives 1 while the recording should go on, and then 0. */
int session_step(struct session *session, struct error *error);

/* The same without the wait, for a session that another one drives. */
int session_work(struct session *session, struct error *error);

/* An event_sink.write for the end of the chain: into the live profile and the archive. */
int session_store(void *session, const struct event *events, size_t count);

/* Stop the sources and complete the dump. The profile, and the command, live on. */
int session_finish(struct session *session, struct error *error);

/* End the wait for a pass whenever @fd is readable. The caller must read @fd after each step. */
void session_wake_on(struct session *session, int fd);

/* Do not let batching delay the live profile by more than @lag. */
void session_limit_lag(struct session *session, int64_t lag);

/* The processes that are being traced now. It has the shape of process_lister.list. */
size_t session_list_processes(void *session, pid_t pids[SAMPLE_MAX_PROCESSES]);

void session_close(struct session *session);

#endif
