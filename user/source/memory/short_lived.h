/* SPDX-License-Identifier: MIT */
/*
 * Detects short-lived processes that used the library or GStreamer. A child without the recorder's
 * environment variables can start and exit between two passes. Perf events still tell us afterwards
 * what it mapped, so its missing events can be reported as a gap. Where perf events are forbidden,
 * nothing is detected.
 */
#ifndef SOURCE_MEMORY_SHORT_LIVED_H
#define SOURCE_MEMORY_SHORT_LIVED_H

#include "base/table.h"
#include "source/process/tree.h"

/* To start, set the tree's @poll_fd and zero the rest. */
struct short_lived {
	struct tree tree;
	struct tree lives; /* tells who came and went while mappings overflowed @tree */
	struct table known; /* what each living process is known to have mapped */
	size_t known_limit; /* at this many, those that have gone are forgotten */
	struct short_lived_process {
		pid_t pid;
		int64_t time;
		bool lacked_plugin; /* it ran GStreamer unseen, whatever regions it had */
	} * list;
	size_t count, capacity;
	int64_t changed_at; /* when a process last came, went or mapped a file */
	int64_t lives_changed_at; /* the same, without the mappings */
	int64_t records_at; /* when @tree last had a perf record, even one that was no change */
	bool maps_often;
	/* A process that ends between these times may have mapped a region unseen. */
	int64_t doubt_from, doubt_until;
};

/* Watch @pid, and all that it starts from now on. */
void short_lived_watch(struct short_lived *short_lived, pid_t pid);

/*
 * Add the processes that have mapped a region since the last call, or may have, and those that have
 * ended after running GStreamer unseen. If @tree.lost_since is then set, the living processes must
 * be searched again. If @lives.lost_since is set too, nobody knows what ran.
 */
void short_lived_read(struct short_lived *short_lived);

/* @pid has been found: a region of it, or with @whole everything that it does. */
void short_lived_note_found(struct short_lived *short_lived, pid_t pid, bool whole);

/* Whether the kernel tells of every change to the watched processes. */
bool short_lived_tells_all(const struct short_lived *short_lived);

/*
 * A look at the processes from this time on has seen all that they have started and mapped, as of
 * the last read. It is INT64_MAX if they may have changed unseen, or have started another since.
 */
int64_t short_lived_settled_at(const struct short_lived *short_lived);

/* The same, for what they have started only. */
int64_t short_lived_forks_settled_at(const struct short_lived *short_lived);

/* How long the next read can wait, unless the tree's @poll_fd becomes readable. */
int64_t short_lived_patience(const struct short_lived *short_lived);

void short_lived_release(struct short_lived *short_lived);

#endif
