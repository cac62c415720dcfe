/* SPDX-License-Identifier: MIT */
/*
 * The model of a pipeline that a what-if replays. It is made from the visits that the lineage still
 * remembers, in these steps, and docs/slow-stage.md states their rules:
 *
 *	samples		the visits, and which came from which
 *	flow		what each stage does with its frames, and where they go next
 *	threads		who takes frames from where
 *	gaps		each queue's capacity and policy, and the time between stages
 *	resources	the use of CPUs, locks and buffer pools
 *	sources		their pace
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

/* Fewer of anything are no evidence. */
#define FEWEST 4

struct mean {
	double sum, count;
};

/* A recorded visit. */
struct sample {
	const struct hop *hop;
	struct model_lane *lane;
	struct sample *leader; /* the first of its batch, or itself */
	struct sample *parent,
		*child; /* the last that it came from, and the first that it went to */
	struct model_queue *put; /* where its thread left the frame */
	double begin, end; /* @end is infinite if it is still open */
	double ready; /* when all that it needed had left the stages before */
	double work; /* the stage's own time for it, or for its whole batch */
	double idle; /* at a source: how long its thread had waited for frames so far */
	double birth; /* when the first source started on what it was made from */
	double finish; /* when its frame was through; infinite if never, or -infinite if dropped */
	uint32_t thread,
		taker; /* the one that began it, and that took it from a stage that holds */
	uint32_t parents, inputs; /* @inputs are those of its whole batch */
};

/* A frame went from one visit to another. */
struct transition {
	struct sample *from, *to;
	struct model_exit *exit;
};

/* So many threads may have it at a time: a lock, a service, or the buffers of a pool. */
struct resource {
	unsigned int count;
	struct resource *next;
	double time_slice; /* if not zero, a holder that computes gives it up after this time */
	/* In a replay. */
	unsigned int taken;
	struct runner *waiters, *last_waiter;
};

struct model_thread {
	uint32_t id;
	struct model_thread *peer; /* leads to one that stands for its group */
	struct thread_group *group;
	/* Over @covered, as far as its waits are known. */
	double covered, for_input, asleep, outside_work;
	double idle, blocked; /* as its sources' visits show */
};

/* Threads that take frames from the same places. */
struct thread_group {
	unsigned int size;
	struct model_queue *queues;
	struct thread_group *next;
	/* In a replay. */
	struct runner *idle;
	unsigned int started;
	double busy, first, last;
};

enum join_kind {
	JOIN_NONE,
	JOIN_BATCH, /* frames go on side by side */
	JOIN_MIX, /* they become one */
	JOIN_LIVE_MIX, /* the same at a steady rate, without the inputs that are too late */
	JOIN_INTERLEAVE, /* one at a time, in the order of their timestamps */
};

/* How a stage takes several frames at once. */
struct join_rule {
	enum join_kind kind;
	bool each; /* one of each input, or else any @size */
	bool discards; /* the frames of an input that is ahead of the others */
	unsigned int size;
	double period; /* if not zero, it goes on without the missing ones this often */
	double timeout; /* of JOIN_LIVE_MIX: from a picture's timestamp until it is made anyway */
};

struct join {
	struct join_rule rule;
	struct model_queue *queues;
	/* In a replay. */
	double due; /* when it goes on without the missing inputs */
	double stamp; /* of the picture that a live mixer makes next, or NAN before its first input
		       */
};

enum queue_policy {
	POLICY_WAITS,
	POLICY_DROPS_NEWEST,
	POLICY_DROPS_OLDEST,
};

/* Where a group gets frames: a stage that holds them, a hand-over that is no stage, or a source. */
struct model_queue {
	struct model_stage *stage; /* the one that holds them, or else that they wait for */
	struct model_lane *source; /* or NULL */
	struct thread_group *group;
	struct join *join; /* or NULL */
	struct model_queue *next, *next_of_group, *next_of_join;
	unsigned int takers; /* how many of the group may have its frames at a time */
	unsigned int capacity;
	enum queue_policy policy;
	bool is_known; /* its capacity and policy, which are otherwise assumed */
	bool has_example; /* they are assumed to be those of another queue, which did fill */
	bool is_declared; /* and not inferred */
	bool is_handover; /* it is no stage */
	bool is_inline; /* the thread that fills it also empties it */
	unsigned int peak; /* the most that it held in the recording */
	/*
	 * From a thread's last work to its taking a frame that was waiting; and one that was not.
	 */
	struct mean overhead, wakeup;
	struct occupancy *occupancy; /* see gaps.c */

	/* In a replay. */
	struct queue_state {
		struct item *first, *last;
		struct item *late; /* a live mixer shows this next, unless a newer frame comes */
		struct runner *waiters, *last_waiter;
		unsigned int length, longest, active;
		double busy;
	} state;
};

struct model_exit {
	struct model_lane *to;
	struct model_queue *queue; /* NULL if the same thread goes on */
	struct model_exit *next;
	double ratio; /* frames that go this way, for each that completes */
	bool is_call; /* the stage waits for them to come back */
	bool crosses, joins;
	/*
	 * What the ratio is counted from: the transitions, and the first and last visit with one.
	 */
	size_t count, crossings, count_before_last;
	const struct sample *first, *last;
};

enum pace {
	PACE_FREE, /* a frame whenever its thread asks */
	PACE_RECORDED,
	PACE_STEADY, /* it was held up, and would otherwise give one each period */
};

/* One stream in one stage. */
struct model_lane {
	const struct site *site;
	struct model_stage *stage;
	struct model_lane *next, *next_of_stage;
	struct sample **samples; /* by begin */
	size_t count;
	struct sample **timed; /* those whose work is replayed */
	size_t timed_count;
	struct model_exit *exits; /* its calls come first */
	struct model_queue *queue; /* if its stage holds frames */
	struct mean lead; /* its thread's time in no stage, before each visit */
	double kept; /* the part of its frames that it does not drop on purpose */
	double copies; /* that it adds for each frame */
	double rate; /* if not zero, it gives so many for each ns of their timestamps */
	double frame_time; /* from one timestamp to the next, or zero if that is not known */
	unsigned int depth; /* how many later frames come in before one goes out */
	bool is_fed, is_called;
	bool has_pieces; /* of which no frames have been made yet */
	bool starts_frames; /* those that the output is counted in */
	const struct sample *last_group; /* see flow.c */

	bool is_source;
	struct model_queue *feed; /* from which its threads get its frames */
	enum pace pace;
	bool pace_is_known;
	double period;

	/* In a replay. */
	struct lane_state {
		size_t cursor, nearest, given, passed;
		double ahead, ticks; /* of the frames that it is to give */
		double due, clock_due;
		bool flushes;
		struct item *first_held, *last_held;
		unsigned int held;
		struct model_queue *entry; /* where its thread took its latest frame */
		double busy, unmarked, cpu_wait;
	} state;
};

/* Times at which something happened, for a rate as a report gives it. */
struct ticks {
	double count, first, last;
};

struct model_stage {
	const struct node *node; /* NULL if it is not part of the model */
	struct model_lane *lanes;
	bool own_time;
	bool holds; /* one thread leaves frames in it, and another takes them out */
	bool overlaps; /* it has several of one thread's frames inside, which are no batch */
	bool batches;
	struct join_rule join; /* of the frames that come to it */
	bool join_varies; /* in size, for no reason that shows */
	bool interleaves;
	bool only_delays; /* it works on all the frames that it holds at once */
	struct mean delay; /* for which it is set to hold each */
	double input_share; /* of a source's visits, in which it waited for the frame */
	bool syncs;
	bool waits_for_clock; /* as it did in the recording */

	double cpu_share; /* of its work, once the wait for a CPU is taken out */
	double width; /* the CPUs that it keeps busy meanwhile */
	double contention; /* the part of its recorded work that was that wait */
	double wakeup_share; /* the part of the rest that it waited for one on waking */
	struct resource *lock; /* or NULL */
	double unlocked_share; /* of its work, which it does without that */
	bool lock_covers; /* it keeps the lock while the frame goes on */
	bool is_service; /* so its lock stands for its own threads */
	struct resource *pool; /* or NULL: its frames each have one of these buffers */
	const struct thread_group *pool_returner; /* or NULL for whoever is last */

	/* The change: a factor for its time, or unless that is NAN, the time itself. */
	double factor, fixed;
	bool has_workers;
	struct ticks recorded, replayed;
};

/* What came out of a recording, or of a replay. */
struct outcome {
	struct ticks delivered;
	struct mean latency;
	double dropped;
};

struct model {
	struct allocations memory;
	const struct profile *profile;
	const struct graph *graph;
	struct model_stage *stages; /* by id */
	struct model_lane *lanes;
	struct model_queue *queues;
	struct thread_group *groups;
	struct resource *resources;
	struct table threads; /* by id */
	struct sample *samples; /* in the order of the history */
	size_t sample_count;
	struct transition *transitions; /* in the order of the visits that they lead to */
	size_t transition_count;

	int64_t start; /* on the events' clock */
	int64_t window_end; /* likewise */
	double length;
	double age; /* how long frames had been flowing before the start */
	bool drains; /* every frame was through by the end */
	bool has_orphans; /* some were on their way before the start */
	bool is_live; /* every source has a pace */
	struct outcome recorded;

	bool knows_cpu;
	double cpu_used; /* in cores */
	double cpu_work, cpu_wait; /* of the stages that have any contention, for each ns */
	double cores; /* infinite if it is not known */
	double rivals; /* threads outside the model that compete for them, on average */
};

#define for_each_model_stage(model, stage)                                                 \
	for ((stage) = (model)->stages; (stage) < (model)->stages + (model)->graph->count; \
	     (stage)++)                                                                    \
		if ((stage)->lanes)

#define for_each_sample(model, sample)                                                         \
	for ((sample) = (model)->samples; (sample) < (model)->samples + (model)->sample_count; \
	     (sample)++)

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

static inline void ticks_add(struct ticks *ticks, double time)
{
	ticks->first = ticks->count > 0 ? MIN(ticks->first, time) : time;
	ticks->last = ticks->count > 0 ? MAX(ticks->last, time) : time;
	ticks->count++;
}

/* For each second. */
static inline double ticks_rate(struct ticks ticks)
{
	return ticks.last > ticks.first ?
		       (ticks.count - 1) * NS_PER_S / (ticks.last - ticks.first) :
		       0;
}

static inline bool sample_failed(const struct sample *sample)
{
	return hop_is(sample->hop, HOP_FAILED);
}

static inline bool sample_completed(const struct sample *sample)
{
	return isfinite(sample->end) && !sample_failed(sample);
}

/* When its thread set to work on it. A source may have waited for the frame inside the visit. */
static inline double sample_start(const struct sample *sample)
{
	return sample->lane->is_source && !sample->lane->stage->holds && sample_completed(sample) &&
			       !hop_is(sample->hop, HOP_CALLS) ?
		       sample->end - sample->work :
		       sample->begin;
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

/* Stands for the thread of a stage whose own is not known. */
static inline uint32_t stage_pseudo_thread(const struct model_stage *stage)
{
	return UINT32_MAX - stage->node->id;
}

/* The frames that it dropped for @cause, in the whole window. */
static inline double stage_losses(const struct model_stage *stage, enum drop_cause cause)
{
	return (double)stage->node->figures.losses[cause].frames;
}

static inline bool lane_is_sink(const struct model_lane *lane)
{
	for (const struct model_exit *exit = lane->exits; exit; exit = exit->next)
		if (!exit->is_call)
			return false;
	return !lane->is_called;
}

#endif
