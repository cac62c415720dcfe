/* SPDX-License-Identifier: MIT */
/*
 * The processes that the recorder attaches to, since they do not report to it by themselves: those
 * given with -p, those that match --follow, and children that did not inherit the recorder's
 * environment variables.
 */
#ifndef RECORD_ATTACHMENTS_H
#define RECORD_ATTACHMENTS_H

#include "record/descendants.h"
#include "record/new_processes.h"
#include "record/sources.h"

struct attachment {
	pid_t pid;
	int fd; /* a pidfd */
	struct source *probes; /* the uprobes on its GStreamer, or NULL */
	int64_t unprobed_since; /* since when it has lacked those probes, or zero */
	bool is_target; /* given with -p, so it stays in the set to the end */
};

struct attachments;

/* Chooses the set that a followed process of @user belongs in, or gives NULL for none. */
struct attachment_router {
	struct attachments *(*route)(void *context, const struct process *process, uid_t user,
				     int64_t since);
	void *context;
};

/* For an empty set, fill in the first two members and zero the rest. */
struct attachments {
	const struct session_settings *settings;
	struct sources *sources;
	int64_t recording_since; /* set by the owner, once the delay is over */
	struct attachment_router router; /* without one, this set does not search for --follow */

	struct attachment list[TARGET_MAX_PIDS];
	size_t count;
	int64_t exits_due;
	struct follower follower;
	struct new_processes new_processes;
	struct descendants descendants;
	bool over_limit; /* there have been more processes than @list holds */
	bool told_of_inaccessible_child;
};

/* Attach to the processes of -p, and begin to look out for others. */
int attachments_open(struct attachments *set, struct error *error);

/* Call this once the command has been launched, so that its descendants are watched. */
int attachments_add_command(struct attachments *set, pid_t command, struct error *error);

/*
 * Call this before each pass but the last. It attaches to new processes, and lets go of those that
 * have exited.
 */
int attachments_update(struct attachments *set, const struct event_sink *sink, struct error *error);

/* Whether the set has attached to @pid, or @pid has handed a region to its memory source. */
bool attachments_include(const struct attachments *set, pid_t pid);

/* List the attached processes that are still alive, and give their number. */
size_t attachments_list(const struct attachments *set, pid_t pids[TARGET_MAX_PIDS]);

/* The function of a struct process_walker, whose context is the set. */
void attachments_walk(void *context, void (*visit)(void *visitor, pid_t pid), void *visitor);

/* Safe to call twice, or without attachments_open(). */
void attachments_close(struct attachments *set);

#endif
