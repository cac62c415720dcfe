/* SPDX-License-Identifier: MIT */
/*
 * Tracks which frame each thread is working on, from the frames that it has begun and that are
 * still open.
 */
#ifndef LINEAGE_THREADS_H
#define LINEAGE_THREADS_H

#include "lineage/lineage.h"

/* A reference to an open frame. It can go stale, since the frame's slot in the pool is reused. */
struct frame_ref {
	int64_t begin;
	uint32_t frame;
	uint32_t round; /* the thread's @round when the frame began */
};

struct thread_frames {
	uint32_t thread;
	uint32_t round; /* the caller counts it up, to separate one batch from the next */
	struct frame_ref *refs; /* oldest first */
	size_t count, capacity;
};

/*
 * Note that @frame has just begun. @threads is a table of struct thread_frames by thread id. Gives
 * 0 or -ENOMEM.
 */
int threads_note(struct table *threads, const struct lineage *lineage, const struct frame *frame);

/*
 * The frame that the thread's reference @index points to. Returns NULL if that frame is no longer
 * open, or if its end may have been among lost events.
 */
const struct frame *thread_frame(const struct lineage *lineage, const struct thread_frames *thread,
				 size_t index);

/*
 * The frames of @thread, after stale references are popped, so that the last is the innermost frame
 * that it is working on. Returns NULL if it is working on none.
 */
struct thread_frames *threads_find(const struct table *threads, const struct lineage *lineage,
				   uint32_t thread);

void threads_release(struct table *threads);

#endif
