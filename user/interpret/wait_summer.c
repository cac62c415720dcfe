// SPDX-License-Identifier: MIT
#include "interpret/wait_summer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "interpret/call_set.h"
#include "model/event_queue.h"

#define SUM_PERIOD (500 * NS_PER_MS)
/* A wait is stored by itself if it is this long, or is noticeable and far above its kind's mean. */
#define LONG_WAIT (100 * NS_PER_MS)
#define NOTICEABLE_WAIT (5 * NS_PER_MS)
#define UNUSUAL_FACTOR 4
/* Lengths are cut to a multiple of this, since their low bits would only take room. */
#define LENGTH_UNIT 1024

#define MAX_PAUSES 8
#define MAX_SUMS 16
#define MAX_THREADS 8192
/* After this many periods without an event, a thread is taken to have ended. */
#define QUIET_PERIODS 60

#define KEPT_FLAGS (EVENT_PLACED | EVENT_TIMED_OUT | EVENT_OUTPUT | EVENT_NO_WORK)

struct sum {
	struct event wait; /* its length is the sum */
	int64_t since;
	int64_t mean; /* a moving average of one wait's length, which is kept across periods */
};

/* A wait that is no work, in a stage with STAGE_AWAITS_INPUT. */
struct pause {
	int64_t from, to;
};

struct thread {
	uint32_t id;
	/* The frames of a batch end together, and each has a part of the work. */
	struct {
		int64_t time;
		int64_t work; /* the work of the frames that have ended so far */
		uint32_t stage;
		int64_t deduction; /* waiting time still to be subtracted from the others */
	} batch;
	uint64_t seen; /* the summer's @switches at its latest event */
	unsigned int quiet_periods;
	bool has_frames;
	bool has_hooks;
	int64_t reported_until; /* the end of its latest wait */
	int64_t unfinished; /* the length so far of the wait that it is in */
	struct event held; /* its latest wait, held back in case the next continues it */
	unsigned int sum_count;
	/* For each stage, waiting time to subtract from the next work that it reports. */
	struct call_set deductions;
	struct call_set calls;
	struct pause pauses[MAX_PAUSES]; /* the latest last */
	unsigned int pause_count;
	struct sum sums[MAX_SUMS];
};

struct stage {
	uint32_t begin_thread; /* the thread that began its latest frame */
	bool handed_on; /* its frames end on another thread, so no thread is inside it */
};

struct wait_summer {
	const struct names *names;
	struct event_sink sink;
	struct event_queue event_queue;
	struct table threads;
	struct thread *recent;
	uint64_t switches; /* how often the events have changed from one thread to another */
	uint64_t next_search; /* at this many, summer_make_room() may search again */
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
	event_queue_release(&summer->event_queue);
	free(summer->stages);
	free(summer);
}

static bool stage_is_call(const struct wait_summer *summer, uint32_t id)
{
	const struct stage_name *stage = &summer->names->stages[id];

	return stage->module && !summer->stages[id].handed_on &&
	       strcmp(stage->process, NAMES_QUEUE_PROCESS) != 0;
}

/* The innermost stage that the thread is in, or NULL. */
static const struct call *thread_call(const struct wait_summer *summer, const struct thread *thread)
{
	const struct call_set *calls = &thread->calls;
	const struct call *call, *inner = NULL;

	call_set_for_each(calls, call, calls->used)
		if ((!inner || call_age(calls, call) < call_age(calls, inner)) &&
		    stage_is_call(summer, call->stage))
			inner = call;
	return inner;
}

/* Assign @event to the stage that its thread is in, unless it has a stage already. */
static void event_place(const struct wait_summer *summer, const struct thread *thread,
			struct event *event)
{
	const struct call *inner = event->flags & EVENT_PLACED ? NULL : thread_call(summer, thread);

	if (!inner)
		return;
	event->stage = inner->stage;
	event->flags |= EVENT_PLACED;
}

static void wait_emit(struct wait_summer *summer, struct event wait)
{
	wait.length -= wait.length % LENGTH_UNIT;
	if (wait.length)
		event_queue_add(&summer->event_queue, wait);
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

/*
 * Find or add the sum for waits like @wait. If there is no room, the smallest sum is emitted and
 * replaced.
 */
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

/*
 * Waiting is not work if it is for a buffer pool, for preroll, for another input, or for a thread
 * that has stages of its own. Waiting for a device, or for a library's own workers, is.
 */
static bool wait_is_work(const struct wait_summer *summer, const struct event *wait)
{
	const struct thread *waker = table_get(&summer->threads, wait->waker);

	if (wait->reason == WAIT_POOL || wait->reason == WAIT_PREROLL)
		return false;
	/* An interpreter that knows of the clock has left it out already. */
	if (wait->reason == WAIT_CLOCK)
		return true;
	if (wait->reason == WAIT_CONDITION && wait->flags & EVENT_TIMED_OUT)
		return !(summer->names->stages[wait->stage].flags & STAGE_ASYNC);
	/* A stage that reads or writes a pipe has that for its device. */
	if (summer->names->stages[wait->stage].flags & STAGE_OWN_TIME &&
	    (wait->reason == WAIT_PIPE || wait->reason == WAIT_SOCKET))
		return true;
	return !waker || !waker->has_frames;
}

/* If there is no room, the two oldest pauses are merged into one of their total length. */
static void thread_add_pause(struct thread *thread, struct pause pause)
{
	struct pause *pauses = thread->pauses;

	if (thread->pause_count == MAX_PAUSES) {
		pauses[1].from = time_shift(pauses[1].from, pauses[0].from - pauses[0].to);
		memmove(pauses, pauses + 1, --thread->pause_count * sizeof(*pauses));
	}
	pauses[thread->pause_count++] = pause;
}

static int64_t thread_paused(const struct thread *thread, int64_t from, int64_t to)
{
	int64_t paused = 0;

	for (unsigned int i = 0; i < thread->pause_count; i++)
		paused += MAX(MIN(thread->pauses[i].to, to) - MAX(thread->pauses[i].from, from), 0);
	return paused;
}

static int64_t thread_remove_deduction(struct thread *thread, uint32_t stage)
{
	int64_t deduction = call_set_remove(&thread->deductions, stage);

	return MAX(deduction, 0);
}

/* How much of the work of @event, in a stage that reports its own, was waiting. */
static int64_t thread_take_deduction(struct thread *thread, const struct event *event,
				     uint32_t flags)
{
	int64_t deduction = thread_remove_deduction(thread, event->stage);
	int64_t work = MAX(event->work, 0), until;

	if (thread->batch.time != event->time || thread->batch.stage != event->stage) {
		thread->batch.time = event->time;
		thread->batch.stage = event->stage;
		thread->batch.work = thread->batch.deduction = 0;
	}
	until = time_shift(event->time, -thread->batch.work);
	thread->batch.work = time_shift(thread->batch.work, work);
	if (flags & STAGE_AWAITS_INPUT && event->kind == EVENT_END)
		return thread_paused(thread, time_shift(until, -work), until);
	deduction = time_shift(deduction, thread->batch.deduction);
	thread->batch.deduction = MAX(deduction - work, 0);
	return deduction;
}

static void thread_charge(struct wait_summer *summer, struct thread *thread, struct event *wait)
{
	int64_t length = wait->length + thread->unfinished, earlier;
	struct call *call;

	thread->unfinished = 0;
	if (!(wait->flags & EVENT_PLACED) || wait_is_work(summer, wait))
		return;
	wait->flags |= EVENT_NO_WORK;
	call_set_for_each(&thread->calls, call, thread->calls.used)
		call->waited = time_shift(call->waited, length);
	if (!(summer->names->stages[wait->stage].flags & STAGE_OWN_TIME))
		return;
	if (summer->names->stages[wait->stage].flags & STAGE_AWAITS_INPUT)
		thread_add_pause(thread,
				 (struct pause){ time_shift(wait->time, -length), wait->time });
	earlier = thread_remove_deduction(thread, wait->stage);
	call_set_add(&thread->deductions, wait->stage, time_shift(earlier, length));
}

/* The held wait will not be continued, so emit it or add it to its sum. */
static void thread_settle(struct wait_summer *summer, struct thread *thread)
{
	struct event *wait = &thread->held;
	struct sum *sum;
	bool unusual;

	if (!wait->length)
		return;
	thread_charge(summer, thread, wait);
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

static void thread_flush(struct wait_summer *summer, struct thread *thread)
{
	thread_settle(summer, thread);
	for (unsigned int i = 0; i < thread->sum_count; i++)
		sum_flush(summer, &thread->sums[i]);
}

/*
 * The table is full, most likely of threads that have ended. Free those that are in no stage and
 * were not among the latest to have an event. If that frees none, it is not tried again at once.
 */
static void summer_make_room(struct wait_summer *summer)
{
	struct thread *thread;

	if (summer->switches < summer->next_search)
		return;
	summer->next_search = summer->switches + MAX_THREADS / 8;
	for (size_t position = 0; (thread = table_next(&summer->threads, &position));) {
		if (summer->switches - thread->seen < MAX_THREADS / 2 ||
		    thread_call(summer, thread))
			continue;
		thread_flush(summer, thread);
		free(table_remove(&summer->threads, thread->id));
	}
}

static __attribute__((noinline)) struct thread *thread_add(struct wait_summer *summer, uint32_t id)
{
	struct thread *thread = NULL;

	if (summer->threads.count == MAX_THREADS)
		summer_make_room(summer);
	if (summer->threads.count < MAX_THREADS)
		thread = event_queue_allocate(&summer->event_queue, &summer->threads, id,
					      sizeof(*thread));
	if (thread)
		thread->id = id;
	return thread;
}

static inline struct thread *thread_find(struct wait_summer *summer, uint32_t id)
{
	struct thread *thread = summer->recent;

	if (likely(thread && thread->id == id))
		return thread;
	summer->switches++;
	thread = table_get(&summer->threads, id);
	if (!thread && id)
		thread = thread_add(summer, id);
	if (thread) {
		thread->seen = summer->switches;
		thread->quiet_periods = 0;
	}
	return summer->recent = thread;
}

static bool wait_continues(const struct thread *thread, const struct event *wait)
{
	const struct event *held = &thread->held;

	return wait->flags & EVENT_AGAIN && held->length && !held->spread && !wait->spread &&
	       held->stage == wait->stage && held->reason == wait->reason;
}

/*
 * Whether @wait adds anything. The scheduler also reports waits that the hooks describe better,
 * which are ignored. Time that an earlier event has covered is cut off.
 */
static bool wait_is_new(struct thread *thread, struct event *wait)
{
	if (wait->reason == WAIT_UNKNOWN && thread->has_hooks && !(wait->flags & EVENT_UNFINISHED))
		return false;
	if (wait->spread)
		return true;
	wait->length = MIN(wait->length, wait->time - thread->reported_until);
	thread->reported_until = MAX(thread->reported_until, wait->time);
	return wait->length > 0;
}

static void thread_event_take(struct wait_summer *summer, struct event event)
{
	struct thread *thread = thread_find(summer, event.thread);

	if (event.kind == EVENT_SAMPLE) {
		if (thread)
			event_place(summer, thread, &event);
		event_queue_add(&summer->event_queue, event);
		return;
	}
	summer->latest = MAX(summer->latest, event.time);
	if (!thread && event.thread)
		event_queue_lose(&summer->event_queue, DOMAIN_WAITS, GAP_LIMIT, event.time,
				 event.time, 1);
	if (!thread || (event.kind == EVENT_WAIT && !wait_is_new(thread, &event)))
		return;
	event_place(summer, thread, &event);
	if (event.kind == EVENT_USAGE) {
		thread->has_hooks = event.flags & EVENT_WATCHED;
		event.cpu -= event.cpu % LENGTH_UNIT;
		event.cpu_wait -= event.cpu_wait % LENGTH_UNIT;
		event_queue_add(&summer->event_queue, event);
		return;
	}
	if (wait_continues(thread, &event))
		event.length += thread->held.length;
	else
		thread_settle(summer, thread);
	event.flags &= ~EVENT_AGAIN;
	if (event.flags & EVENT_UNFINISHED) {
		thread->unfinished = time_shift(thread->unfinished, event.length);
		wait_emit(summer, event);
		return;
	}
	thread->held = event;
}

/*
 * Take an event about a frame, and return its new @arg. That is its work less the waits that are
 * not work, or, if the stage does not report its own time, the length of those waits.
 */
static inline __attribute__((always_inline)) int64_t frame_take(struct wait_summer *summer,
								const struct event *event)
{
	struct thread *thread = thread_find(summer, event->thread);
	struct stage *stage = &summer->stages[event->stage];
	uint32_t flags = summer->names->stages[event->stage].flags;
	bool has_work = event->kind == EVENT_END || event->kind == EVENT_WORK;
	int64_t waited;

	if (!thread)
		return event->arg;
	thread->has_frames = true;
	if (unlikely(thread->held.length))
		thread_settle(summer, thread);
	thread->unfinished = 0;
	if (flags & STAGE_OWN_TIME) {
		waited =
			has_work && (thread->deductions.used || thread->batch.time == event->time) ?
				thread_take_deduction(thread, event, flags) :
				0;
		return waited > 0 && event->work > 0 ? MAX(event->work - waited, 1) : event->arg;
	}
	if (event->kind == EVENT_BEGIN) {
		call_set_add(&thread->calls, event->stage, 0);
		stage->begin_thread = thread->id;
		return event->arg;
	}
	waited = call_set_remove(&thread->calls, event->stage);
	if (event->kind != EVENT_END)
		return event->arg;
	if (waited >= 0 || stage->begin_thread != thread->id)
		stage->handed_on = waited < 0;
	return waited > 0 && !event->flags && stage_is_call(summer, event->stage) ? waited :
										    event->arg;
}

static struct thread *summer_find_idle(const struct wait_summer *summer, size_t *position)
{
	struct thread *thread;

	while ((thread = table_next(&summer->threads, position)))
		if (thread->quiet_periods >
		    (summer->threads.count == MAX_THREADS ? 0 : QUIET_PERIODS))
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
		thread_flush(summer, thread);
		thread->quiet_periods++;
	}
	summer->recent = NULL;
	summer->flush_at = summer->latest + SUM_PERIOD;
}

static bool is_frame_event(const struct event *event)
{
	return likely(event->kind <= EVENT_DROP) || event->kind == EVENT_WORK ||
	       event->kind == EVENT_WITHDRAW || event->kind == EVENT_ABANDON ||
	       event->kind == EVENT_STOP;
}

/*
 * The fast path: take begins and ends for as long as they have no wait to settle, as is nearly
 * always so. Returns the first event that needs more.
 */
static const struct event *frames_take_plainly(struct wait_summer *summer,
					       const struct event *event, const struct event *end)
{
	const struct stage_name *names = summer->names->stages;
	struct thread *thread = summer->recent;
	struct stage *stages = summer->stages;

	if (!thread || !thread->has_frames || thread->held.length || thread->unfinished)
		return event;
	for (const uint32_t id = thread->id; event < end && event->thread == id; event++) {
		uint32_t stage = event->stage;

		if (event->kind > EVENT_END || names[stage].flags & STAGE_OWN_TIME)
			break;
		if (event->kind == EVENT_BEGIN) {
			call_set_add(&thread->calls, stage, 0);
			stages[stage].begin_thread = id;
		} else if (call_set_remove_unwaited(&thread->calls, stage)) {
			stages[stage].handed_on = false;
		} else {
			break;
		}
	}
	return event;
}

/* The events before the first one that must be changed are passed on without being copied. */
int wait_summer_write(void *context, const struct event *events, size_t count)
{
	struct wait_summer *summer = context;
	const struct event *end = events + count, *event = events;
	int64_t arg = 0;

	if (array_reserve(summer->stages, summer->stage_capacity, summer->names->stage_count))
		return -ENOMEM;
	while ((event = frames_take_plainly(summer, event, end)) < end &&
	       !event_is_about_thread(event) &&
	       (!is_frame_event(event) || (arg = frame_take(summer, event)) == event->arg))
		event++;
	if (event > events)
		event_queue_check(&summer->event_queue,
				  summer->sink.write(summer->sink.context, events, event - events));
	for (const struct event *taken = event; event < end; event++) {
		struct event copy = *event;

		if (event_is_about_thread(event)) {
			thread_event_take(summer, copy);
			if (summer->latest >= summer->flush_at)
				summer_flush(summer);
			continue;
		}
		if (is_frame_event(event))
			copy.arg = event == taken ? arg : frame_take(summer, event);
		if (copy.arg != event->arg &&
		    !(summer->names->stages[copy.stage].flags & STAGE_OWN_TIME))
			copy.flags = EVENT_WAITED;
		event_queue_add(&summer->event_queue, copy);
	}
	return event_queue_flush(&summer->event_queue, &summer->sink);
}

int wait_summer_finish(struct wait_summer *summer)
{
	summer_flush(summer);
	return event_queue_flush(&summer->event_queue, &summer->sink);
}
