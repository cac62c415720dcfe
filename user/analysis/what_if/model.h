/* SPDX-License-Identifier: MIT */
/*
 * The model of a pipeline that a what-if replays. It is made from the visits that the lineage still
 * remembers, in these steps. Each has a file, and docs/slow-stage.md states their rules.
 *
 *	visits		the recorded visits, and which came from which
 *	flow		what each stage does with its frames, and where they go next
 *	threads		which threads take frames from where
 *	gaps		each queue's capacity and policy, and the time between stages
 *	resources	the use of CPUs, locks and buffer pools
 *	lockstep	the threads that wait for each frame to get through
 *	sources		the pace of the sources
 *
 * Times are ns from the first of the visits.
 */
#ifndef WHAT_IF_MODEL_H
#define WHAT_IF_MODEL_H

#include <math.h>
#include <stdlib.h>

#include "base/allocations.h"
#include "lineage/hop.h"
#include "profile/graph.h"

/* Nothing is inferred from fewer cases than this. */
#define FEWEST 4

struct mean {
	double sum, count;
};

/* One frame's recorded stay in one stage. */
struct model_visit {
	const struct hop *hop;
	struct model_row *row;
	struct model_visit *batch_first; /* the first of its batch, or itself */
	/* The last visit that its frame came from, and the first that it went to. */
	struct model_visit *parent, *child;
	struct model_queue *put; /* the queue in which its thread left the frame, or NULL */
	double begin, end; /* @end is infinite if it is still open */
	double ready; /* when all its inputs had left the stages before */
	double work; /* the stage's own time for it, or for its whole batch */
	double idle; /* at a source: how long its thread had waited for frames so far */
	double created; /* when a source started on the earliest frame that it was made from */
	/* When its frame left its last sink; infinite if never, or -infinite if dropped. */
	double finish;
	/* The thread that began it, and the one that took it out of a stage that holds frames. */
	uint32_t thread, consumer;
	/* The visits that it came from, and the same for its whole batch. */
	uint32_t parents, inputs;
};

/* A frame went from one visit to another. */
struct transition {
	struct model_visit *from, *to;
	struct model_exit *exit;
};

/* A lock, a service's threads or a pool's buffers, which @count holders may have at once. */
struct resource {
	unsigned int count;
	struct resource *next;
	double time_slice; /* if not zero, a holder that computes gives it up after this time */
	/* In a replay. */
	unsigned int taken;
	struct replay_thread *waiters, *last_waiter;
};

struct model_thread {
	uint32_t id;
	struct model_thread *peer; /* its parent in a union-find forest of groups */
	struct thread_group *group;
	/* Its waits were recorded for @observed ns. The others say how it spent that time. */
	double observed, for_input, for_stage, asleep, outside_work;
	/* Its time between a source's visits: waiting for input, or for room. */
	double idle, blocked;
	struct loop *loop; /* see lockstep.c */
};

/* Threads that take frames from the same places. */
struct thread_group {
	unsigned int size;
	struct model_queue *queues;
	struct thread_group *next;
	bool in_lockstep; /* it takes a source's next frame only when the one before is through */
	bool awaits_branches; /* it takes a frame back only when all other threads are done with it
			       */
	/* In a replay. */
	unsigned int awaited; /* in lockstep, its frames that are on their way */
	struct replay_thread *idle;
	unsigned int started;
	double busy, first, last;
};

enum join_kind {
	JOIN_NONE,
	JOIN_BATCH, /* the frames go on together */
	JOIN_MIX, /* they become one frame */
	JOIN_LIVE_MIX, /* the same at a steady rate, without the inputs that are too late */
	JOIN_INTERLEAVE, /* one at a time, in the order of their timestamps */
};

/* How a stage takes several frames at once. */
struct join_rule {
	enum join_kind kind;
	bool each; /* it takes one frame of each input, or else any @size frames */
	bool discards; /* it drops frames of an input that is ahead of the others */
	unsigned int size;
	double period; /* if not zero, it goes on without the missing ones this often */
	double timeout; /* of JOIN_LIVE_MIX: from a picture's timestamp until it is made anyway */
};

struct join {
	struct join_rule rule;
	struct model_queue *queues;
	/* In a replay. */
	double due; /* when it goes on without the missing inputs */
	/* Of the picture that a live mixer makes next, or NAN before its first input. */
	double timestamp;
};

enum queue_policy {
	POLICY_WAITS,
	POLICY_DROPS_NEWEST,
	POLICY_DROPS_OLDEST,
};

/* Where threads get frames: a stage that holds them, an unmarked queue, or a source. */
struct model_queue {
	/* The stage that holds the frames, or else the one they wait for. */
	struct model_stage *stage;
	struct model_row *source; /* or NULL */
	struct thread_group *group;
	struct join *join; /* or NULL */
	struct model_queue *next, *next_of_group, *next_of_join;
	unsigned int consumers; /* how many threads of the group may work on its frames at a time */
	unsigned int capacity;
	enum queue_policy policy;
	bool is_known; /* the trace shows its capacity and policy, which are otherwise assumed */
	bool has_example; /* they are assumed to be those of another queue, which did fill */
	bool is_declared; /* a fact gives them, so they were not inferred */
	bool is_handover; /* it is not marked as a stage */
	bool is_inline; /* the thread that fills it also empties it */
	unsigned int peak; /* the most that it held in the recording */
	/*
	 * The time that a thread needs to take a frame: from the end of its last work if the frame
	 * was already waiting, and otherwise from the frame's arrival.
	 */
	struct mean overhead, wakeup;
	struct occupancy *occupancy; /* see gaps.c */

	/* In a replay. */
	struct queue_state {
		struct item *first, *last;
		struct item *late; /* a live mixer shows this next, unless a newer frame comes */
		struct replay_thread *waiters, *last_waiter;
		unsigned int length, longest, active;
		double busy;
	} state;
};

struct model_exit {
	struct model_row *to;
	struct model_queue *queue; /* NULL if the same thread goes on */
	struct model_exit *next;
	double ratio; /* frames that go this way, for each that completes */
	bool is_call; /* the stage waits for them to come back */
	bool crosses, joins;
	/*
	 * The transitions that took this exit, those among them that changed thread, and those
	 * before the last. @first and @last are the first and last visit that they came from.
	 */
	size_t count, crossings, count_before_last;
	const struct model_visit *first, *last;
};

enum pace {
	PACE_FREE, /* it gives a frame whenever its thread asks, as a file does */
	PACE_RECORDED,
	PACE_STEADY, /* it was held up, and would otherwise give one each period */
};

/* One stream in one stage, as in struct stream_row. */
struct model_row {
	const struct site *site;
	struct model_stage *stage;
	struct model_row *next, *next_of_stage;
	struct model_visit **visits; /* sorted by their begins */
	size_t count;
	struct model_visit **timed; /* those whose work is replayed */
	size_t timed_count;
	struct model_exit *exits; /* where its frames go; the calls come first */
	struct model_queue *queue; /* if its stage holds frames */
	struct mean time_before; /* its thread's time in no stage, before each visit */
	double kept; /* the fraction of its frames that it does not drop on purpose */
	double copies; /* the copies that it adds for each frame */
	double rate; /* if not zero, it resamples to so many frames for each ns of timestamps */
	double frame_time; /* from one timestamp to the next, or zero if that is not known */
	unsigned int depth; /* how many later frames come in before one goes out */
	bool is_fed, is_called;
	bool has_pieces; /* it carries packets or chunks of bytes, which are not yet frames */
	bool starts_frames; /* the frames that the prediction counts start here */
	/* The latest batch or mix that one of its frames went into. */
	const struct model_visit *last_joined;

	bool is_source;
	struct model_queue *source_queue; /* where its threads get its frames, if it is a source */
	enum pace pace;
	bool pace_is_known;
	bool may_skip; /* its thread was so busy that it may have missed every other frame */
	double period;

	/* In a replay. */
	struct row_state {
		size_t cursor, nearest, given, passed;
		/* How far its output is ahead of its ratio, and of its rate. */
		double ahead, outputs_due;
		double due, clock_due;
		bool flushes;
		struct item *first_held, *last_held;
		unsigned int held;
		struct model_queue *entry; /* where its thread took its latest frame */
		double busy, unmarked, cpu_wait;
	} state;
};

/* Counts events, for a rate from the first to the last, as a report gives it. */
struct rate_counter {
	double count, first, last;
};

struct model_stage {
	const struct node *node; /* NULL if it is not part of the model */
	struct model_row *rows;
	bool own_time;
	bool holds; /* one thread leaves frames in it, and another takes them out */
	bool overlaps; /* it has several of one thread's frames inside, which are no batch */
	bool batches;
	struct join_rule join; /* how it gathers the frames that come to it */
	bool join_varies; /* its batches vary in size, for no reason that the trace shows */
	bool interleaves;
	bool only_delays; /* it works on all the frames that it holds at once */
	struct mean delay; /* the time for which it is set to hold each frame */
	double input_share; /* the fraction of a source's visits spent waiting for the frame */
	bool sleeps_first; /* it is a source whose thread sleeps for a fixed time before each frame
			    */
	bool syncs;
	bool waits_for_clock; /* it did so in the recording */

	/* The fraction of its work that is computing, not counting waits for a CPU. */
	double cpu_share;
	double cpus_used; /* the CPUs that it keeps busy while it computes */
	/* The fraction of its recorded work that was a wait for a CPU to compute on. */
	double contention;
	double wakeup_share; /* the fraction of the rest that was a wait for a CPU after a sleep */
	struct resource *lock; /* or NULL */
	double unlocked_share; /* the fraction of its work that it does without the lock */
	bool keeps_lock; /* it keeps the lock while its thread runs the next stages */
	bool is_service; /* others call it on its own threads, and @lock stands for those */
	struct resource *pool; /* or NULL: its frames each have one of these buffers */
	/* The threads that give the buffers back, or NULL for a frame's last user. */
	const struct thread_group *pool_returner;

	/* The change. Its time is multiplied by @factor, or is @fixed unless that is NAN. */
	double factor, fixed;
	bool has_workers;
	struct rate_counter recorded, replayed;
};

/* What came out of a recording, or of a replay. */
struct outcome {
	struct rate_counter delivered;
	struct mean latency;
	double dropped;
};

struct replay_result {
	struct outcome outcome;
	double length; /* of the time that it measured */
	double missed; /* frames that a source with a pace gave while nobody came for them */
	double overflows; /* frames that found a queue full, or made way for another */
	double late; /* frames that came too late to a sink which drops those */
	const struct model_stage *late_sink; /* the last such sink, or NULL */
	double clock_wait, pool_wait;
	double cpu_work, cpu_wait; /* as in struct model */
	const struct model_stage *clock; /* the stage that last waited for the clock, or NULL */
	const struct model_stage *pool; /* the stage that last waited for a buffer, or NULL */
};

struct model {
	struct allocations memory;
	const struct profile *profile;
	const struct graph *graph;
	struct model_stage *stages; /* by id */
	struct model_row *rows;
	struct model_queue *queues;
	struct thread_group *groups;
	struct resource *resources;
	struct table threads; /* by id */
	struct model_visit *visits; /* in the order of the history */
	size_t visit_count;
	struct transition *transitions; /* in the order of the visits that they lead to */
	size_t transition_count;

	int64_t start; /* on the events' clock */
	int64_t window_end; /* likewise */
	double length;
	double age; /* how long frames had been flowing before the start */
	bool drains; /* its sources ended, and every frame got through */
	bool started_midstream; /* frames were on their way before the start */
	bool is_live; /* every source has a pace */
	struct outcome recorded;

	bool knows_cpu;
	double cpu_used; /* in cores */
	double cpu_work, cpu_wait; /* in cores, summed over the stages that have any contention */
	double cores; /* infinite if it is not known */
	double outside_threads; /* the mean number of other threads that compete for the cores */
};

#define for_each_model_stage(model, stage)                                                 \
	for ((stage) = (model)->stages; (stage) < (model)->stages + (model)->graph->count; \
	     (stage)++)                                                                    \
		if ((stage)->rows)

#define for_each_visit(model, visit) \
	for ((visit) = (model)->visits; (visit) < (model)->visits + (model)->visit_count; (visit)++)

#define for_each_transition(model, transition)    \
	for ((transition) = (model)->transitions; \
	     (transition) < (model)->transitions + (model)->transition_count; (transition)++)

/* Zeroed, and freed with the model. NULL without memory. */
#define model_alloc(model, type, count) \
	((type *)allocations_own(&(model)->memory, calloc((count) + 1, sizeof(type))))

static inline void mean_add(struct mean *mean, double value)
{
	mean->sum += value;
	mean->count++;
}

static inline double mean_value(struct mean mean)
{
	return mean.count > 0 ? mean.sum / mean.count : 0;
}

static inline void counter_add(struct rate_counter *counter, double time)
{
	counter->first = counter->count > 0 ? MIN(counter->first, time) : time;
	counter->last = counter->count > 0 ? MAX(counter->last, time) : time;
	counter->count++;
}

/* Events a second. */
static inline double counter_rate(struct rate_counter counter)
{
	return counter.last > counter.first ?
		       (counter.count - 1) * NS_PER_S / (counter.last - counter.first) :
		       0;
}

static inline bool visit_failed(const struct model_visit *visit)
{
	return hop_is(visit->hop, HOP_FAILED);
}

static inline bool visit_completed(const struct model_visit *visit)
{
	return isfinite(visit->end) && !visit_failed(visit);
}

/* When its thread started to work on it. A source may first have waited for the frame. */
static inline double visit_start(const struct model_visit *visit)
{
	return visit->row->is_source && !visit->row->stage->holds && visit_completed(visit) &&
			       !hop_is(visit->hop, HOP_CALLS) ?
		       visit->end - visit->work :
		       visit->begin;
}

static inline bool stage_is_queue(const struct model_stage *stage)
{
	return stage->node->stage->is_queue;
}

static inline bool stage_has(const struct model_stage *stage, uint32_t flags)
{
	return stage->node->name->flags & flags;
}

static inline const struct stage_facts *stage_facts(const struct model_stage *stage)
{
	return &stage->node->stage->facts;
}

static inline const char *stage_module(const struct model_stage *stage)
{
	return stage->node->name->module;
}

/* A made-up thread id, for a stage whose real thread is not known. */
static inline uint32_t stage_pseudo_thread(const struct model_stage *stage)
{
	return UINT32_MAX - stage->node->id;
}

/* The frames that it dropped for @cause, in the whole window. */
static inline double stage_losses(const struct model_stage *stage, enum drop_cause cause)
{
	return (double)stage->node->figures.losses[cause].frames;
}

static inline bool row_is_sink(const struct model_row *row)
{
	for (const struct model_exit *exit = row->exits; exit; exit = exit->next)
		if (!exit->is_call)
			return false;
	return !row->is_called;
}

#endif
