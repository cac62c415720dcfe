/* SPDX-License-Identifier: MIT */
/* The state of a replay, which the files named replay_* share. */
#ifndef WHAT_IF_REPLAY_STATE_H
#define WHAT_IF_REPLAY_STATE_H

#include "analysis/what_if/model.h"
#include "base/heap.h"

struct replay_frame {
	double created, timestamp, duration;
	double delivered; /* when it last left a sink, or -infinite */
	unsigned int references;
	bool counts; /* it counts in the outcome */
	struct item *parts; /* the frames that it was mixed from */
	const struct model_stage *pool; /* the stage whose pool its buffer is from, or NULL */
	struct thread_group *awaiter; /* the thread in lockstep that waits for it, or NULL */
};

/* A reference to a frame that is on its way to or through a row. */
struct item {
	struct replay_frame *frame;
	struct model_row *row;
	struct item *next; /* of its batch */
	struct item *behind; /* in a queue */
	double ready;
};

enum visit_phase {
	VISIT_ARRIVE,
	VISIT_PUT,
	VISIT_POOL,
	VISIT_UNLOCKED_WORK,
	VISIT_LOCK,
	VISIT_COMPUTE,
	VISIT_BLOCK,
	VISIT_CLOCK,
	VISIT_LEAVE,
	VISIT_UNLOCK,
};

struct replay_visit {
	struct item *items;
	struct model_queue *queue; /* the queue to put the items in */
	struct resource *lock;
	struct replay_visit *below;
	double work;
	double computing; /* the part of that which it has yet to spend on a CPU */
	enum visit_phase phase;
};

union replay_object {
	struct replay_frame frame;
	struct item item;
	struct replay_visit visit;
	union replay_object *next_free;
};

struct replay_thread {
	struct thread_group *group;
	struct model_queue *entry; /* where it got the frames that it is on */
	struct replay_visit *visit;
	struct replay_frame *borrowed; /* a frame whose buffer it is to give back, or NULL */
	struct replay_thread *next; /* of those that are idle, or that wait for the same */
	double since;
	double *wait; /* the total that its time since @since is added to, or NULL */
	double demand; /* the CPU time that it needs, while it computes */
	bool is_busy; /* since @since */
	struct model_row *row; /* the row that its time counts for, or NULL */
	bool is_unmarked;
};

enum timer {
	TIMER_THREAD,
	TIMER_GROUP,
};

struct replay {
	struct model *model;
	struct replay_result *result;
	struct allocations memory;
	union replay_object *free_objects;
	size_t object_count, steps;
	struct heap timers; /* the order's lowest bit is an enum timer */
	struct heap computing; /* threads on a CPU, by the @progress at which each is done */
	uint64_t order;
	double now, progress, load;
	double warm_up, measured_from, end;
};

static inline void replay_schedule(struct replay *replay, struct heap *heap, double time,
				   enum timer timer, void *subject)
{
	struct heap_entry entry = { (int64_t)ceil(MIN(time, (double)EVENT_TIME_LIMIT)),
				    ++replay->order << 1 | timer, (uintptr_t)subject };

	replay->memory.failed |= heap_push(heap, entry) != 0;
}

static inline void group_wake(struct replay *replay, struct thread_group *group, double time)
{
	replay_schedule(replay, &replay->timers, time, TIMER_GROUP, group);
}

static inline bool replay_is_measuring(const struct replay *replay)
{
	return replay->now >= replay->measured_from;
}

static inline void waiters_add(struct replay_thread **first, struct replay_thread **last,
			       struct replay_thread *thread)
{
	thread->next = NULL;
	*(*first ? &(*last)->next : first) = thread;
	*last = thread;
}

#endif
