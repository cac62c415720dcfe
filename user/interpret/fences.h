/* SPDX-License-Identifier: MIT */
/* Turns DMA fences into jobs. docs/drivers.md says how. */
#ifndef INTERPRET_FENCES_H
#define INTERPRET_FENCES_H

#include "base/list.h"
#include "model/event_queue.h"

enum fence_step {
	FENCE_INIT,
	/* These three have only the address. The first follows FENCE_INIT on the same thread. */
	FENCE_PLACED,
	FENCE_SIGNALED,
	FENCE_DESTROY,
	/* These two have the names and numbers, like FENCE_INIT. */
	FENCE_WAIT_START,
	FENCE_WAIT_END,
};

/*
 * The layout of struct dma_fence in a 64-bit kernel. @error is believed only if @context and
 * @number are as expected.
 */
struct kernel_fence {
	uint64_t lock, ops, callbacks[2];
	uint64_t context, number, flags;
	int32_t references, error;
};

struct fence_record {
	enum fence_step step;
	int64_t time;
	uint32_t thread;
	uint32_t context, number;
	const char *driver, *timeline;
	uint64_t address;
	struct kernel_fence fence; /* for FENCE_SIGNALED */
};

struct fences {
	struct event_queue *event_queue;
	struct list jobs; /* oldest first */
	struct table by_fence, by_waiter, by_address;
	struct table making; /* the id of the fence that each thread is making */
	bool unread_errors; /* some fence had another layout, so its error could not be read */
};

void fences_init(struct fences *fences, struct event_queue *event_queue);
void fences_take(struct fences *fences, const struct fence_record *record);

/*
 * Forget every job. Do this at the end, and after records are lost, so that the loss causes no
 * false latency or drop.
 */
void fences_reset(struct fences *fences);

#endif
