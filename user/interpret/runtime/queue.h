/* SPDX-License-Identifier: MIT */
/*
 * The frames in a program's own queues. A short wait is reported as a span once it is over. A frame
 * that has waited for long gets its begin at once, so that a backlog shows as ongoing frames.
 */
#ifndef INTERPRET_RUNTIME_QUEUE_H
#define INTERPRET_RUNTIME_QUEUE_H

#include "interpret/runtime/state.h"

/* A frame that a thread has handed on. */
struct sent_frame {
	int64_t time;
	struct runtime_frame frame; /* as the sender had it */

	/* The rest is set only while the frame is known to wait in a queue. */
	struct list *list; /* one of the two in struct runtime_state, or NULL */
	struct list_link link;
	uint32_t thread, program; /* the sender, and its stage `program` */
	struct runtime_process *process; /* the sender's; not valid once the frame has begun */
	struct runtime_frame begun; /* known once it has begun in the queue's stage */
};

/* @thread, whose stage `program` is @program, has put @sent into a queue. */
void runtime_queue_add(struct runtime_state *state, struct sent_frame *sent,
		       const struct runtime_thread *thread, uint32_t program);

/*
 * @thread has taken @sent out, or with @dropped has discarded it. Gives the frame as it was in the
 * queue's stage.
 */
struct runtime_frame runtime_queue_leave(struct runtime_state *state, struct sent_frame *sent,
					 const struct runtime_thread *thread, uint32_t program,
					 bool dropped);

/* @sent no longer counts as waiting. If it has begun, it gets an event of @kind. */
void runtime_queue_forget(struct runtime_state *state, struct sent_frame *sent, uint8_t kind);

/* The queue of @sent is gone. As in a pipeline that is stopped, the frame stays ongoing for good.
 */
void runtime_queue_strand(struct runtime_state *state, struct sent_frame *sent);

/* Records were lost, so any of the frames may have been taken out. */
void runtime_queue_lose(struct runtime_state *state);

/* Begin the frames that have waited since @time or longer. */
void runtime_queue_begin_older(struct runtime_state *state, int64_t time);

#endif
