/* SPDX-License-Identifier: MIT */
/* The frame that each thread is on: those that it has begun, for as long as they stay open. */
#ifndef LINEAGE_THREADS_H
#define LINEAGE_THREADS_H

#include "lineage/lineage.h"

/* A reference to an open frame. It can go stale, since the frame's slot in the pool is reused. */
struct claim {
	int64_t begin;
	uint32_t frame;
	uint32_t round; /* the thread's, at the time */
};

struct thread_frames {
	uint32_t thread;
	uint32_t round; /* is the owner's to count */
	struct claim *claims; /* oldest first */
	size_t count, capacity;
};

/* @threads is a table of those, by thread. @frame has just begun. Gives 0 or -ENOMEM. */
int threads_note(struct table *threads, const struct lineage *lineage, const struct frame *frame);

/*
 * The frame that the thread's claim @index refers to. Returns NULL if that frame is no longer open,
 * or if its end may have been among lost events.
 */
const struct frame *thread_frame(const struct lineage *lineage, const struct thread_frames *thread,
				 size_t index);

/*
 * The claims of @thread, after stale ones are popped, so that the last is the innermost frame that
 * it is working on. Returns NULL if it is working on none.
 */
struct thread_frames *threads_find(const struct table *threads, const struct lineage *lineage,
				   uint32_t thread);

void threads_release(struct table *threads);

#endif
