// SPDX-License-Identifier: MIT
/*
 * A loop that calls executor.submit(detect, frame).result() uses two threads, but its stages never
 * work side by side. Such a loop has only one frame on its way at a time. So has a camera whose
 * pipeline keeps up, so there must also be a sign that the thread waited for that frame.
 */
#include "analysis/what_if/lockstep.h"

#include <errno.h>

#include "analysis/wait_graph.h"
#include "analysis/what_if/threads.h"

/* The recorded waits cover only a part of the time, so their share may be off by this much. */
#define WAITS_ERROR 0.1

/* Where the frame of a source's visit went. */
struct journey {
	double done; /* when its last visit ended */
	double own_end; /* when the source's thread last had it */
	double returned; /* when another thread first gave it back to the source's, or zero */
	double others_end; /* when the other threads last had it */
	double wait; /* how long the frame before was still on its way after the thread let go */
};

/* The rounds of one thread's loop, each from one of its frames to the next. */
struct loop {
	const struct model_visit *latest;
	double rounds, overlaps, returns;
	double joins; /* returns that came when all the other threads had finished with the frame */
	double waits, pauses; /* the sums of the journeys' waits, and of the gaps after those */
	double deducted;
};

static const struct model_visit *visit_source(const struct model_visit *visit)
{
	for (int steps = 0; visit && !visit->row->is_source; steps++)
		visit = steps < HOP_MAX_STEPS ? visit->parent : NULL;
	return visit;
}

static void journeys_find(const struct model *model, struct journey *journeys)
{
	const struct model_visit *visit;

	for_each_visit(model, visit) {
		const struct model_visit *source = visit_source(visit);
		struct journey *journey = source ? &journeys[source - model->visits] : NULL;

		if (!journey)
			continue;
		journey->done = MAX(journey->done, visit->end);
		if (visit->thread != source->thread) {
			journey->others_end =
				MAX(journey->others_end,
				    visit->row->stage->holds ? visit->begin : visit->end);
			continue;
		}
		journey->own_end =
			MAX(journey->own_end, visit->row->stage->holds ? visit->begin : visit->end);
		if (visit != source && visit->parent->thread != visit->thread &&
		    !visit->parent->row->is_called)
			journey->returned = MIN(journey->returned ?: INFINITY, visit->begin);
	}
}

static void loop_add(const struct model *model, struct loop *loop, const struct model_visit *visit,
		     struct journey *journeys)
{
	const struct journey *before =
		loop->latest ? &journeys[loop->latest - model->visits] : NULL;
	double pause = before ? visit_start(visit) - before->done : 0;

	loop->latest = visit;
	if (!before)
		return;
	loop->rounds++;
	loop->overlaps += pause < 0;
	if (pause < 0)
		return;
	journeys[visit - model->visits].wait = before->done - before->own_end;
	loop->returns += before->returned > 0;
	loop->joins += before->returned > 0 && before->returned >= before->others_end;
	loop->waits += before->done - before->own_end;
	loop->pauses += pause;
}

/*
 * The signs are that the frames come back to the thread, or that its recorded waits were for
 * another stage and no longer than its frames took. If its waits were not recorded, each frame must
 * follow the one before at once.
 */
static bool loop_is_lockstep(const struct model *model, const struct model_thread *thread,
			     const struct loop *loop)
{
	if (loop->rounds < FEWEST || loop->overlaps > NO_SLACK * loop->rounds ||
	    thread->group->size > 1)
		return false;
	if (2 * loop->returns > loop->rounds)
		return true;
	if (loop->waits < NO_SLACK * model->length)
		return false;
	if (thread->observed > 0)
		return 2 * thread->for_stage / thread->observed > loop->waits / model->length &&
		       thread->for_stage / thread->observed <
			       loop->waits / model->length + WAITS_ERROR;
	return loop->pauses < NO_SLACK * loop->waits;
}

/* The replay brings the wait about by itself, so it is neither idle time nor work. */
static void visit_deduct_wait(struct model_visit *visit, struct model_thread *thread,
			      struct loop *loop, double wait)
{
	wait = MIN(wait, MIN(thread->idle, visit->row->time_before.sum));
	loop->deducted += wait;
	visit->idle -= loop->deducted;
	thread->idle -= wait;
	visit->row->time_before.sum -= wait;
}

int model_find_lockstep(struct model *model)
{
	struct journey *journeys = model_alloc(model, struct journey, model->visit_count);
	struct model_visit *visit;

	if (!journeys)
		return -ENOMEM;
	journeys_find(model, journeys);
	for_each_visit(model, visit) {
		struct model_thread *thread = thread_of(model, visit->thread);

		if (!visit->row->is_source)
			continue;
		thread->loop = thread->loop ?: model_alloc(model, struct loop, 1);
		if (!thread->loop)
			return -ENOMEM;
		loop_add(model, thread->loop, visit, journeys);
	}
	for_each_visit(model, visit) {
		struct model_thread *thread = thread_of(model, visit->thread);

		if (!visit->row->is_source || !loop_is_lockstep(model, thread, thread->loop))
			continue;
		thread->group->in_lockstep = true;
		thread->group->awaits_branches =
			thread->loop->joins >= (1 - NO_SLACK) * thread->loop->rounds;
		visit_deduct_wait(visit, thread, thread->loop,
				  journeys[visit - model->visits].wait);
	}
	return 0;
}
