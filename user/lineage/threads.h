/* SPDX-License-Identifier: MIT */
/* The frame that each thread is on: those that it has begun, for as long as they stay open. */
#ifndef LINEAGE_THREADS_H
#define LINEAGE_THREADS_H

#include "lineage/lineage.h"

/* Names an open frame. Its place in the pool may have gone to another since. */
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

/* The frame of a thread's claim number @index. NULL if that is over, or its end may be lost. */
const struct frame *thread_frame(const struct lineage *lineage, const struct thread_frames *thread,
				 size_t index);

/* Those of @thread, with the last claim on its innermost frame; or NULL if it is on none. */
struct thread_frames *threads_find(const struct table *threads, const struct lineage *lineage,
				   uint32_t thread);

void threads_release(struct table *threads);

#endif
