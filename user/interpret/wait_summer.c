// SPDX-License-Identifier: MIT
#include "interpret/wait_summer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/outlet.h"

#define SUM_PERIOD (500 * NS_PER_MS)
/* A wait is stored by itself if it is this long, or is noticeable and far above its kind's mean. */
#define LONG_WAIT (100 * NS_PER_MS)
#define NOTICEABLE_WAIT (5 * NS_PER_MS)
#define UNUSUAL_FACTOR 4
/* Lengths are cut to a multiple of this, since their low bits would only take room. */
#define LENGTH_UNIT 1024

#define MAX_CALLS 8
#define MAX_SUMS 16
#define MAX_THREADS 8192

#define KEPT_FLAGS (EVENT_PLACED | EVENT_TIMED_OUT | EVENT_OUTPUT)

struct sum {
	struct event wait; /* its length is the sum */
	int64_t since;
	int64_t mean; /* a moving one, which outlasts the period */
};

struct thread {
	uint32_t id;
	uint32_t calls[MAX_CALLS]; /* the stages that it is in, the innermost last */
	unsigned int depth;
	bool active; /* in this period */
	bool moved; /* a frame of its has begun or ended since @held */
	struct event held; /* its latest wait, in case it waits for the same again */
	unsigned int sum_count;
	struct sum sums[MAX_SUMS];
};

struct stage {
	uint32_t beginner; /* the thread that began its latest frame */
	bool handed_on; /* its frames end on another thread, so it is no call */
};

struct wait_summer {
	const struct names *names;
	struct event_sink sink;
	struct outlet outlet;
	struct table threads;
	struct thread *recent;
	struct stage *stages;
	size_t stage_capacity;
	int64_t latest, flush_at;
};

struct wait_summer *wait_summer_new(const struct names *names, struct event_sink sink)
{
	struct wait_summer *summer = calloc(1, sizeof(*summer));

	if (summer)
		*summer = (struct wait_summer){ .names = names, .sink = sink };
	return summer;
}

void wait_summer_free(struct wait_summer *summer)
{
	if (!summer)
		return;
	table_free_all(&summer->threads);
	outlet_release(&summer->outlet);
	free(summer->stages);
	free(summer);
}

static struct thread *thread_find(struct wait_summer *summer, uint32_t id)
{
	struct thread *thread = summer->recent;

	if (likely(thread && thread->id == id))
		return thread;
	thread = table_get(&summer->threads, id);
	if (!thread && id && summer->threads.count < MAX_THREADS)
		thread = outlet_allocate(&summer->outlet, &summer->threads, id, sizeof(*thread));
	if (thread) {
		thread->id = id;
		thread->active = true;
	}
	return summer->recent = thread;
}

static bool stage_is_call(const struct wait_summer *summer, uint32_t id)
{
	const struct stage_name *stage = &summer->names->stages[id];

	return stage->module && !summer->stages[id].handed_on &&
	       strcmp(stage->process, NAMES_QUEUE_PROCESS) != 0;
}

static void call_begin(struct thread *thread, uint32_t stage)
{
	/* A stage is there once: frames that pile up in it, as in a queue, push no other out. */
	for (unsigned int i = 0; i < thread->depth; i++) {
		if (thread->calls[i] == stage) {
			memmove(&thread->calls[i], &thread->calls[i + 1],
				(--thread->depth - i) * sizeof(stage));
			break;
		}
	}
	if (thread->depth == MAX_CALLS)
		memmove(thread->calls, thread->calls + 1, --thread->depth * sizeof(stage));
	thread->calls[thread->depth++] = stage;
}

/* False if the thread was not in @stage. */
static bool call_end(struct thread *thread, uint32_t stage)
{
	for (unsigned int i = thread->depth; i--;) {
		if (thread->calls[i] != stage)
			continue;
		for (thread->depth--; i < thread->depth; i++)
			thread->calls[i] = thread->calls[i + 1];
		return true;
	}
	return false;
}

static void frame_take(struct wait_summer *summer, const struct event *event)
{
	struct thread *thread = thread_find(summer, event->thread);

	if (!thread)
		return;
	thread->moved = true;
	if (summer->names->stages[event->stage].flags & STAGE_OWN_TIME)
		return;
	if (event->kind == EVENT_BEGIN) {
		call_begin(thread, event->stage);
		summer->stages[event->stage].beginner = thread->id;
	} else if (call_end(thread, event->stage)) {
		summer->stages[event->stage].handed_on = false;
	} else if (event->kind == EVENT_END &&
		   summer->stages[event->stage].beginner != thread->id) {
		summer->stages[event->stage].handed_on = true;
	}
}

static void event_place(const struct wait_summer *summer, const struct thread *thread,
			struct event *event)
{
	for (unsigned int i = thread->depth; i-- && !(event->flags & EVENT_PLACED);) {
		if (stage_is_call(summer, thread->calls[i])) {
			event->stage = thread->calls[i];
			event->flags |= EVENT_PLACED;
		}
	}
}

static void wait_emit(struct wait_summer *summer, struct event wait)
{
	wait.length -= wait.length % LENGTH_UNIT;
	wait.flags &= ~EVENT_AGAIN;
	if (wait.length)
		outlet_add(&summer->outlet, wait);
}

static void sum_flush(struct wait_summer *summer, struct sum *sum)
{
	sum->wait.spread = roundup(MAX(sum->wait.time - sum->since, sum->wait.length), NS_PER_MS);
	wait_emit(summer, sum->wait);
	sum->wait.length = 0;
}

static bool waits_are_alike(const struct event *a, const struct event *b)
{
	return a->stage == b->stage && a->waker == b->waker && a->reason == b->reason &&
	       !((a->flags ^ b->flags) & KEPT_FLAGS);
}

/* With no room, the smallest gives way. */
static struct sum *sum_find(struct wait_summer *summer, struct thread *thread,
			    const struct event *wait)
{
	struct sum *smallest = thread->sums;

	for (struct sum *sum = thread->sums; sum < thread->sums + thread->sum_count; sum++) {
		if (waits_are_alike(&sum->wait, wait))
			return sum;
		if (sum->wait.length < smallest->wait.length)
			smallest = sum;
	}
	if (thread->sum_count < MAX_SUMS)
		smallest = &thread->sums[thread->sum_count++];
	sum_flush(summer, smallest);
	*smallest = (struct sum){ .wait = *wait };
	smallest->wait.length = 0;
	return smallest;
}

/* The held wait is final. */
static void thread_settle(struct wait_summer *summer, struct thread *thread)
{
	struct event *wait = &thread->held;
	struct sum *sum;
	bool unusual;

	if (!wait->length)
		return;
	sum = sum_find(summer, thread, wait);
	unusual = wait->length >= NOTICEABLE_WAIT && wait->length > UNUSUAL_FACTOR * sum->mean;
	sum->mean = sum->mean ? sum->mean + (wait->length - sum->mean) / 8 : wait->length;
	if (!wait->spread && (unusual || wait->length >= LONG_WAIT)) {
		wait_emit(summer, *wait);
	} else {
		if (!sum->wait.length)
			sum->since = wait->time - MAX(wait->length, wait->spread);
		sum->wait.length += wait->length;
		sum->wait.time = wait->time;
	}
	wait->length = 0;
}

static bool wait_continues(const struct thread *thread, const struct event *wait)
{
	const struct event *held = &thread->held;

	return wait->flags & EVENT_AGAIN && held->length && !thread->moved && !held->spread &&
	       !wait->spread && held->stage == wait->stage && held->reason == wait->reason;
}

static void thread_event_take(struct wait_summer *summer, struct event event)
{
	struct thread *thread = thread_find(summer, event.thread);

	summer->latest = MAX(summer->latest, event.time);
	if (!thread)
		return;
	event_place(summer, thread, &event);
	if (event.kind == EVENT_USAGE) {
		event.cpu -= event.cpu % LENGTH_UNIT;
		event.cpu_wait -= event.cpu_wait % LENGTH_UNIT;
		outlet_add(&summer->outlet, event);
		return;
	}
	if (wait_continues(thread, &event))
		event.length += thread->held.length;
	else
		thread_settle(summer, thread);
	if (event.flags & EVENT_UNFINISHED) {
		wait_emit(summer, event);
		return;
	}
	thread->held = event;
	thread->moved = false;
}

static struct thread *summer_find_idle(const struct wait_summer *summer, size_t *position)
{
	struct thread *thread;

	while ((thread = table_next(&summer->threads, position)))
		if (!thread->active && (!thread->depth || summer->threads.count == MAX_THREADS))
			return thread;
	return NULL;
}

static void summer_flush(struct wait_summer *summer)
{
	struct thread *thread;

	/* A removal may move another into its slot. Those that this misses go the next time. */
	for (size_t position = 0; (thread = summer_find_idle(summer, &position));)
		free(table_remove(&summer->threads, thread->id));
	table_for_each(&summer->threads, thread) {
		thread_settle(summer, thread);
		for (unsigned int i = 0; i < thread->sum_count; i++)
			sum_flush(summer, &thread->sums[i]);
		thread->active = false;
	}
	summer->recent = NULL;
	summer->flush_at = summer->latest + SUM_PERIOD;
}

/* The events other than waits keep their order, and are copied only where waits lie among them. */
int wait_summer_write(void *context, const struct event *events, size_t count)
{
	struct wait_summer *summer = context;
	const struct event *end = events + count;
	bool copying = false;

	if (array_reserve(summer->stages, summer->stage_capacity, summer->names->stage_count))
		return -ENOMEM;
	for (const struct event *event = events; event < end; event++) {
		if (likely(event->kind <= EVENT_DROP) || event->kind == EVENT_WITHDRAW ||
		    event->kind == EVENT_ABANDON || event->kind == EVENT_STOP) {
			frame_take(summer, event);
		} else if (event_is_about_thread(event)) {
			if (!copying && event > events)
				outlet_check(&summer->outlet,
					     summer->sink.write(summer->sink.context, events,
								event - events));
			copying = true;
			thread_event_take(summer, *event);
			if (summer->latest >= summer->flush_at)
				summer_flush(summer);
			continue;
		}
		if (copying)
			outlet_add(&summer->outlet, *event);
	}
	return copying ? outlet_flush(&summer->outlet, &summer->sink) :
			 summer->sink.write(summer->sink.context, events, count);
}

int wait_summer_finish(struct wait_summer *summer)
{
	summer_flush(summer);
	return outlet_flush(&summer->outlet, &summer->sink);
}
