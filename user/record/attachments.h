/* SPDX-License-Identifier: MIT */
/*
 * The processes that the recorder attaches to, since they do not report to it by themselves: those
 * that were running, those with a followed name, and children that have lost the environment.
 */
#ifndef RECORD_ATTACHMENTS_H
#define RECORD_ATTACHMENTS_H

#include "record/descendants.h"
#include "record/new_processes.h"
#include "record/sources.h"

struct attachment {
	pid_t pid;
	int fd; /* a pidfd */
	struct source *probes; /* for its GStreamer, or NULL */
	int64_t unprobed_since; /* until they have gone in, or zero */
	bool is_target; /* of -p, and so it stays to the end */
};

struct attachments;

/* Says which set a followed process of @user belongs in, or NULL for none. */
struct attachment_router {
	struct attachments *(*route)(void *context, const struct process *process, uid_t user,
				     int64_t since);
	void *context;
};

/* All zeroes but the first two is an empty set. */
struct attachments {
	const struct session_settings *settings;
	struct sources *sources;
	int64_t recording_since; /* set by the owner, once the delay is over */
	struct attachment_router router; /* without one, it looks for no followed process */

	struct attachment list[TARGET_MAX_PIDS];
	size_t count;
	int64_t exits_due;
	struct follower follower;
	struct new_processes new_processes;
	struct descendants descendants;
	bool crowded; /* there are more than there is room for */
	bool told_of_closed_child;
};

/* Attach to the processes of -p, and begin to look out for others. */
int attachments_open(struct attachments *set, struct error *error);

/* The command has been launched. */
int attachments_add_command(struct attachments *set, pid_t command, struct error *error);

/* Before each pass but the last: attach to those that have come, and let go of those that left. */
int attachments_update(struct attachments *set, const struct event_sink *sink, struct error *error);

/* Whether it has attached to @pid, or has been handed a region of it. */
bool attachments_cover(const struct attachments *set, pid_t pid);

/* Those that are alive. Gives their number. */
size_t attachments_list(const struct attachments *set, pid_t pids[TARGET_MAX_PIDS]);

/* It may be called again, or without attachments_open(). */
void attachments_close(struct attachments *set);

#endif
