// SPDX-License-Identifier: MIT
#include "lineage/sample_placer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "lineage/workers.h"
#include "model/event_queue.h"

/* A sample waits this long for the end of its frame. */
#define HOLD_TIME (2 * NS_PER_S)
/* A frame that has been in one stage for this long may be stuck. */
#define STUCK_TIME NS_PER_S
#define EXPIRY_PERIOD (250 * NS_PER_MS)
#define MAX_HELD 262144
/* A batch has no more frames than this. */
#define MAX_SHARERS 64
#define MAX_CREDIT NS_PER_S
/* The placer has no use for frames that were taken for dropped, so it keeps as few as possible. */
#define MISSING_FRAMES 1

struct held {
	struct event sample;
	uint32_t owner; /* the thread whose frame it is to be, or zero for any */
	int64_t started; /* that frame must have begun by then */
};

/* The samples of one stage, or of one thread that is not known to be in any. Oldest first. */
struct sample_queue {
	uint64_t key;
	struct held *items;
	size_t count, capacity;
	/*
	 * The ns of the stage's waiting that its workers' samples already account for, and the time
	 * of the latest of those samples.
	 */
	int64_t credit, credited_until;
};

struct sample_placer {
	struct event_sink next;
	struct event_queue event_queue;
	struct lineage lineage; /* without a history */
	struct workers workers;
	struct table queues;
	size_t held_count;
	int64_t expire_at;
	int64_t newest; /* the time of the latest sample */
	struct window stuck; /* the latest time in which a thread waited in a stuck frame */
	uint64_t random;
};

static uint64_t stage_key(uint32_t stage)
{
	return 1ULL << 32 | stage;
}

/*
 * Whether to leave out @sample, a wait of the stage's own thread. That thread waits while its
 * workers run, and keeping both would count the time twice. So each worker's sample adds credit,
 * and waits use it up. The credit is doubled, since the workers have to be woken and the wait is
 * therefore longer than their run.
 */
static bool queue_absorbs(struct sample_queue *queue, const struct workers *workers,
			  const struct event *sample)
{
	int64_t length = sample->weight;

	if (sample->flags & EVENT_WORKER) {
		length = MIN(workers_stretch(workers, sample->thread, length),
			     sample->time - queue->credited_until);
		queue->credit = MIN(queue->credit + MAX(length, 0) * 2, MAX_CREDIT);
		queue->credited_until = MAX(queue->credited_until, sample->time);
		return false;
	}
	if (!(sample->flags & EVENT_OFF_CPU) || sample->reason != WAIT_CONDITION ||
	    queue->credit <= 0)
		return false;
	queue->credit -= length;
	return true;
}

static struct sample_queue *queue_get(struct sample_placer *placer, uint64_t key)
{
	struct sample_queue *queue =
		table_get(&placer->queues, key) ?:
			event_queue_allocate(&placer->event_queue, &placer->queues, key,
					     sizeof(*queue));

	if (queue)
		queue->key = key;
	return queue;
}

/* Samples of one frame that follow one another with one stack are stored as one. */
static void sample_pass(struct sample_placer *placer, struct event sample)
{
	struct event_queue *event_queue = &placer->event_queue;
	struct event none = { 0 }, *last = event_queue->count ?
						   &event_queue->events[event_queue->count - 1] :
						   &none;

	if (last->kind == EVENT_SAMPLE && sample.flags & EVENT_OFF_CPU &&
	    last->flags == sample.flags && last->reason == sample.reason &&
	    last->stack == sample.stack && last->key == sample.key && last->stage == sample.stage &&
	    last->stream == sample.stream && last->thread == sample.thread &&
	    last->weight + sample.weight < EXPIRY_PERIOD / 2)
		last->weight += sample.weight;
	else
		event_queue_add(event_queue, sample);
}

static void sample_frame(struct sample_placer *placer, struct event sample, uint32_t stage,
			 uint32_t stream, int64_t key)
{
	struct sample_queue *queue = queue_get(placer, stage_key(stage));

	if (!(sample.flags & (EVENT_WORKER | EVENT_PLACED)) &&
	    placer->lineage.graph.vertices[stage]->is_step)
		event_queue_check(&placer->event_queue,
				  workers_note_sample(&placer->workers, placer->lineage.names,
						      &sample, stage));
	if (queue && queue_absorbs(queue, &placer->workers, &sample))
		return;
	sample.flags |= EVENT_PLACED | EVENT_IN_FRAME;
	sample.stage = stage;
	sample.stream = stream;
	sample.key = key;
	sample_pass(placer, sample);
}

/* The other frames that the thread of @visit had in its stage at @time, as in a batch. */
static unsigned int sharers_count(const struct lineage *lineage, const struct visit *visit,
				  int64_t time)
{
	const struct frames *frames = &lineage->frames;
	unsigned int count = 0;

	for (const struct site *site = lineage->graph.vertices[visit->stage]->sites;
	     site && visit->opened.seen && count < MAX_SHARERS; site = site->next_of_stage) {
		const struct frame *frame = frames_get(frames, site->open.tail);

		for (int i = 0; frame && i < MAX_SHARERS;
		     i++, frame = frames_get(frames, frame->previous))
			count += frame->thread == visit->opened.thread && frame->begin <= time &&
				 frame->begin >= visit->begin && !frame->overtaken &&
				 (site->stream != visit->stream || frame->key != visit->key);
	}
	return count;
}

/*
 * Whether the sample in @held goes to @visit. If several frames were in the stage at that time, as
 * in a batch, each has the same chance of getting it.
 */
static bool visit_gets_sample(struct sample_placer *placer, const struct visit *visit,
			      const struct held *held)
{
	if (held->sample.time < visit->begin || held->sample.time > visit->end ||
	    held->started < visit->begin ||
	    (held->owner && held->owner != visit->thread &&
	     (!visit->opened.seen || held->owner != visit->opened.thread)))
		return false;
	/*
	 * The frame of a whole pipeline may have been on another thread, while this one was idle.
	 */
	if (!visit->opened.seen && !placer->lineage.graph.vertices[visit->stage]->is_step &&
	    sample_may_be_idle(&held->sample))
		return false;
	placer->random = hash_mix(placer->random, held->sample.time);
	return !(placer->random % (1 + sharers_count(&placer->lineage, visit, held->sample.time)));
}

/*
 * Pass on the samples that go to @visit, from the item @first on. With @of_workers it looks only at
 * workers' samples, and otherwise only at the rest.
 */
static void queue_pass_some(struct sample_placer *placer, struct sample_queue *queue, size_t first,
			    const struct visit *visit, bool of_workers)
{
	size_t kept = first;

	for (size_t i = first; i < queue->count; i++) {
		const struct held *held = &queue->items[i];

		if (!!(held->sample.flags & EVENT_WORKER) == of_workers &&
		    visit_gets_sample(placer, visit, held))
			sample_frame(placer, held->sample, visit->stage, visit->stream, visit->key);
		else
			queue->items[kept++] = *held;
	}
	placer->held_count -= queue->count - kept;
	queue->count = kept;
}

/*
 * The workers' samples go first, since their credit must be there for waits that began before them.
 */
static void queue_pass(struct sample_placer *placer, uint64_t key, const struct visit *visit)
{
	struct sample_queue *queue = table_get(&placer->queues, key);
	size_t first;

	if (!queue)
		return;
	for (first = queue->count; first && queue->items[first - 1].sample.time >= visit->begin;)
		first--;
	queue_pass_some(placer, queue, first, visit, true);
	queue_pass_some(placer, queue, first, visit, false);
}

/*
 * Hand out samples when a visit ends. The samples that are held by thread are checked too: for a
 * span, or a frame of a whole pipeline, it is known only now that the thread was working on the
 * frame.
 */
static void visit_see(void *context, const struct visit *visit)
{
	struct sample_placer *placer = context;
	const struct vertex *vertex = placer->lineage.graph.vertices[visit->stage];
	struct visit whole = *visit;

	if (!visit->event || visit->fate > FRAME_DROPPED)
		return;
	if (visit->opened.seen)
		whole.begin = MIN(visit->opened.time, visit->begin);
	queue_pass(placer, stage_key(visit->stage), &whole);
	if (!vertex->is_queue && !(vertex->flags & STAGE_OWN_TIME) &&
	    vertex->domain != DOMAIN_MODULE &&
	    (!visit->opened.seen || visit->opened.thread == visit->thread))
		queue_pass(placer, visit->thread, &whole);
}

/* The newest frame in the stage of @held that was there at its time, and still is; or NULL. */
static const struct frame *open_frame_find(const struct lineage *lineage, const struct held *held)
{
	const struct frames *frames = &lineage->frames;
	int64_t latest = MIN(held->sample.time, held->started);
	const struct frame *best = NULL;

	for (const struct site *site = lineage->graph.vertices[held->sample.stage]->sites; site;
	     site = site->next_of_stage) {
		const struct frame *frame = frames_get(frames, site->open.head);

		for (int i = 0; frame && frame->begin <= latest && i < MAX_SHARERS;
		     i++, frame = frames_get(frames, frame->next))
			if ((!held->owner || held->owner == frame->thread) && !frame->overtaken &&
			    (!best || frame->begin > best->begin))
				best = frame;
	}
	return best;
}

static void placer_note_waiting_frame(struct sample_placer *placer, const struct frame *frame,
				      int64_t time)
{
	if (placer->newest - frame->begin < STUCK_TIME)
		return;
	if (frame->begin > placer->stuck.to || frame->begin < placer->stuck.from)
		placer->stuck.from = frame->begin;
	placer->stuck.to = MAX(placer->stuck.to, time + EXPIRY_PERIOD);
}

/*
 * A wait in no frame is normally idleness. But while a frame is stuck, the cause may be a thread
 * that has no stage, such as one that should be emptying an appsink. So the waits of the program's
 * own code are then kept. Those of the libraries' thread pools still are not.
 */
static bool wait_may_explain_hang(const struct sample_placer *placer, const struct event *sample)
{
	const struct stacks *stacks = &placer->lineage.names->stacks;

	if (sample->flags & EVENT_PLACED || !window_holds(placer->stuck, sample->time))
		return false;
	for (uint32_t id = sample->stack; id; id = stacks_at(stacks, id)->caller)
		if (function_is_of_program(stacks_innermost(stacks, id)))
			return true;
	return false;
}

static void held_expire(struct sample_placer *placer, const struct held *held)
{
	struct event sample = held->sample;
	const struct frame *frame =
		sample.flags & EVENT_PLACED ? open_frame_find(&placer->lineage, held) : NULL;

	if (frame) {
		if (sample.flags & EVENT_OFF_CPU)
			placer_note_waiting_frame(placer, frame, sample.time);
		sample_frame(placer, sample, sample.stage, frame->list->site->stream, frame->key);
		return;
	}
	if (sample.flags & EVENT_OFF_CPU && !wait_may_explain_hang(placer, &sample))
		return;
	if (!(sample.flags & EVENT_PLACED) || held->started != INT64_MAX) {
		sample.flags &= EVENT_OFF_CPU;
		sample.stage = 0;
	}
	sample.key = 0;
	sample_pass(placer, sample);
}

static void queue_expire(struct sample_placer *placer, struct sample_queue *queue, int64_t until)
{
	size_t count = 0;

	while (count < queue->count && queue->items[count].sample.time <= until)
		held_expire(placer, &queue->items[count++]);
	queue->count -= count;
	placer->held_count -= count;
	if (count)
		memmove(queue->items, queue->items + count, queue->count * sizeof(*queue->items));
}

/*
 * Pass on or discard the samples up to @until. Then free the empty queues of threads, since threads
 * come and go. Those of stages stay.
 */
static void placer_expire(struct sample_placer *placer, int64_t until)
{
	struct sample_queue *queue;

	/* The stages go first, since they show whether a frame is stuck. */
	table_for_each(&placer->queues, queue)
		if (queue->key > UINT32_MAX)
			queue_expire(placer, queue, until);
	table_for_each(&placer->queues, queue)
		if (queue->key <= UINT32_MAX)
			queue_expire(placer, queue, until);
	for (size_t position = 0; (queue = table_next(&placer->queues, &position));) {
		if (queue->count || queue->key > UINT32_MAX)
			continue;
		free(queue->items);
		free(table_remove(&placer->queues, queue->key));
	}
}

static void sample_hold(struct sample_placer *placer, const struct event *sample)
{
	struct held held = { *sample, sample->thread, INT64_MAX };
	struct sample_queue *queue;
	struct worker_job job;
	size_t at;

	held.sample.flags &= ~EVENT_WORKER;
	if (sample->flags & EVENT_PLACED) {
		event_queue_check(&placer->event_queue,
				  workers_note_sample(&placer->workers, placer->lineage.names,
						      sample, sample->stage));
	} else if (workers_find_job(&placer->workers, &placer->lineage, sample, &job)) {
		held.owner = job.owner;
		held.started = job.started;
		held.sample.flags |= EVENT_WORKER | (job.stage == JOB_NO_STAGE ? 0 : EVENT_PLACED);
		held.sample.stage = job.stage == JOB_NO_STAGE ? 0 : job.stage;
	}
	queue = queue_get(placer, held.sample.flags & EVENT_PLACED ? stage_key(held.sample.stage) :
								     held.owner);
	if (!queue ||
	    !event_queue_check(&placer->event_queue,
			       array_reserve(queue->items, queue->capacity, queue->count + 1)))
		return;
	/* Keep the queue in time order, since a few samples come a little late. */
	for (at = queue->count++; at && queue->items[at - 1].sample.time > sample->time; at--)
		queue->items[at] = queue->items[at - 1];
	queue->items[at] = held;
	placer->held_count++;
}

static void sample_take(struct sample_placer *placer, const struct event *sample)
{
	placer->newest = MAX(placer->newest, sample->time);
	if (sample->time >= placer->expire_at || placer->held_count >= MAX_HELD) {
		placer_expire(placer, placer->held_count >= MAX_HELD ? INT64_MAX :
								       sample->time - HOLD_TIME);
		placer->expire_at = sample->time + EXPIRY_PERIOD;
	}
	if (!sample->weight)
		event_queue_check(&placer->event_queue,
				  workers_note_notice(&placer->workers, sample));
	else if (sample->thread)
		sample_hold(placer, sample);
	else
		event_queue_add(&placer->event_queue, *sample);
}

static void event_take(struct sample_placer *placer, const struct event *event)
{
	int err = lineage_take(&placer->lineage, event);

	/* Past the limit of sites, samples have no frames, but the recording goes on. */
	event_queue_check(&placer->event_queue, err == -E2BIG ? 0 : err);
	if (event->kind <= EVENT_SPAN && event->thread)
		event_queue_check(
			&placer->event_queue,
			workers_note_frames(&placer->workers, event->thread, event->time));
	else if (event->kind == EVENT_USAGE)
		workers_note_usage(&placer->workers, event);
	event_queue_add(&placer->event_queue, *event);
}

int sample_placer_write(void *context, const struct event *events, size_t count)
{
	struct sample_placer *placer = context;

	if (lineage_follow_names(&placer->lineage))
		return -ENOMEM;
	for (const struct event *event = events; event < events + count; event++) {
		if (event->kind == EVENT_SAMPLE)
			sample_take(placer, event);
		else
			event_take(placer, event);
	}
	return event_queue_flush(&placer->event_queue, &placer->next);
}

bool sample_placer_has_frames(const struct sample_placer *placer, uint32_t thread)
{
	return workers_has_frames(&placer->workers, thread);
}

int sample_placer_finish(struct sample_placer *placer)
{
	placer_expire(placer, INT64_MAX);
	return event_queue_flush(&placer->event_queue, &placer->next);
}

/*
 * A wait with no known waker gets a notice too, which says that its thread no longer works for the
 * earlier waker.
 */
static bool wait_gets_notice(const struct event *event)
{
	return event->kind == EVENT_WAIT && !(event->flags & EVENT_UNFINISHED) &&
	       (event->reason == WAIT_CONDITION || event->reason == WAIT_SEMAPHORE ||
		event->reason == WAIT_POLL || event->reason == WAIT_PIPE ||
		event->reason == WAIT_SOCKET || (event->reason == WAIT_UNKNOWN && event->waker));
}

int sample_placer_add_notices(void *context, const struct event *events, size_t count)
{
	const struct event_sink *next = context;
	size_t passed = 0;
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		if (!wait_gets_notice(&events[i]))
			continue;
		err = next->write(next->context, events + passed, i + 1 - passed) ?:
			      next->write(next->context,
					  &(struct event){ .time = events[i].time,
							   .key = events[i].thread,
							   .thread = events[i].waker,
							   .kind = EVENT_SAMPLE },
					  1);
		passed = i + 1;
	}
	return err || passed == count ? err :
					next->write(next->context, events + passed, count - passed);
}

struct sample_placer *sample_placer_new(const struct names *names, struct event_sink next)
{
	struct sample_placer *placer = calloc(1, sizeof(*placer));

	if (!placer)
		return NULL;
	placer->next = next;
	placer->expire_at = INT64_MIN;
	lineage_init(&placer->lineage, names, WINDOW_ALL, 0,
		     (struct lineage_owner){ .site_size = sizeof(struct site) });
	placer->lineage.missing_limit = MISSING_FRAMES;
	placer->lineage.observer = (struct visit_observer){ .see = visit_see, .context = placer };
	return placer;
}

void sample_placer_free(struct sample_placer *placer)
{
	struct sample_queue *queue;

	if (!placer)
		return;
	table_for_each(&placer->queues, queue)
		free(queue->items);
	table_free_all(&placer->queues);
	workers_release(&placer->workers);
	lineage_release(&placer->lineage);
	event_queue_release(&placer->event_queue);
	free(placer);
}
