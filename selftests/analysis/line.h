/* SPDX-License-Identifier: MIT */
/*
 * A made-up program: a source and a row of stages, whose threads are stepped a tick at a time. It
 * shares nothing with the replay, so running it again with a change gives the truth about that.
 */
#ifndef SELFTESTS_ANALYSIS_LINE_H
#define SELFTESTS_ANALYSIS_LINE_H

#include "interpret/wait_summer.h"
#include "../profile/harness.h"

#define TICK_MS 0.25
#define TICKS_IN_SAMPLE 2000
#define LINE_STAGES 6
#define LINE_THREADS 32
#define LINE_QUEUE 256
#define LINE_BATCH 4
#define LINE_FRAMES 16384

struct line_stage {
	const char *name;
	double ms;
	int workers; /* with none, it runs on the threads of the stage before */
	int capacity, batch;
	bool drops; /* a frame that finds its queue full */
	bool unmarked; /* its queue is no stage */
	bool computes, locks;
	int keeps_one_in; /* and drops the others */
};

struct line {
	struct line_stage stages[LINE_STAGES + 1]; /* the first is the source */
	double period; /* ms, or zero for a file */
	double jitter; /* each visit takes up to this part more or less */
	int cores, buffers; /* or zero for any number */
	double seconds;
	bool has_gil; /* only one thread computes at a time, and the others wait for the GIL */
};

enum line_state {
	IDLE,
	AT_POOL,
	AT_LOCK,
	AT_WORK,
	AT_QUEUE
};

struct line_thread {
	int first, at;
	enum line_state state;
	int64_t frames[LINE_BATCH], since;
	int count;
	double left, cpu, cpu_wait, gil_wait;
};

struct line_run {
	const struct line *line;
	struct harness *harness;
	struct wait_summer *summer;
	int64_t now, next_frame;
	double due;
	unsigned int seed;
	struct line_thread threads[LINE_THREADS];
	int thread_count, buffers_out, lock_holder, last_holder, last_returner;
	struct {
		int64_t frames[LINE_QUEUE];
		int head, tail, filler, taker, seen;
	} queues[LINE_STAGES];
	/* The truth. */
	int64_t births[LINE_FRAMES], first_end, last_end;
	double delivered, dropped, latency_sum;
};

static inline void line_emit(struct line_run *run, const struct line_thread *thread,
			     struct event event)
{
	event.time = ++run->now;
	event.thread = thread - run->threads + 1;
	if (wait_summer_write(run->summer, &event, 1))
		abort();
}

static inline void line_mark(struct line_run *run, const struct line_thread *thread,
			     enum event_kind kind, const char *process, int64_t key)
{
	uint32_t stage = use_process(run->harness, run->line->stages[thread->at].name, process, 0);

	line_emit(
		run, thread,
		(struct event){
			.key = key, .stage = stage, .stream = run->harness->stream, .kind = kind });
}

/* It has waited since it came into its state. */
static inline void line_enter(struct line_run *run, struct line_thread *thread,
			      enum line_state state, enum wait_reason reason, int waker)
{
	if (reason && run->now - thread->since > ns(TICK_MS / 2))
		line_emit(run, thread,
			  (struct event){ .length = run->now - thread->since,
					  .waker = waker,
					  .reason = reason,
					  .kind = EVENT_WAIT });
	thread->state = state;
	thread->since = run->now;
}

static inline void line_begin(struct line_run *run, struct line_thread *thread)
{
	for (int i = 0; i < thread->count; i++)
		line_mark(run, thread, EVENT_BEGIN, "PROCESS", thread->frames[i]);
	line_enter(run, thread, thread->at ? AT_LOCK : AT_POOL, WAIT_UNKNOWN, 0);
}

static inline void line_retire(struct line_run *run, struct line_thread *thread, bool delivered)
{
	for (; thread->count; thread->count--, run->buffers_out--) {
		run->dropped += !delivered;
		run->delivered += delivered;
		if (!delivered)
			continue;
		run->first_end = run->first_end ?: run->now;
		run->last_end = run->now;
		run->latency_sum +=
			(double)(run->now - run->births[thread->frames[thread->count - 1]]);
	}
	run->last_returner = thread - run->threads + 1;
	line_enter(run, thread, IDLE, WAIT_UNKNOWN, 0);
}

static inline bool line_take(struct line_run *run, struct line_thread *thread)
{
	const struct line_stage *stage = &run->line->stages[thread->first];
	typeof(*run->queues) *queue = &run->queues[thread->first];

	thread->at = thread->first;
	if (!thread->first) {
		if ((double)run->now < run->due || run->next_frame == LINE_FRAMES)
			return false;
		run->due = MAX(run->due, (double)(run->now - ns(4 * run->line->period))) +
			   (double)ns(run->line->period);
		line_enter(run, thread, IDLE, WAIT_DEVICE, 0);
		run->births[run->next_frame] = run->now;
		thread->frames[thread->count++] = run->next_frame++;
	} else if (queue->head - queue->tail < MAX(stage->batch, 1)) {
		return false;
	} else {
		line_enter(run, thread, IDLE, WAIT_CONDITION, queue->filler);
		queue->taker = thread - run->threads + 1;
	}
	while (thread->first && thread->count < MAX(stage->batch, 1)) {
		thread->frames[thread->count++] = queue->frames[queue->tail++ % LINE_QUEUE];
		if (!stage->unmarked)
			line_mark(run, thread, EVENT_END, NAMES_QUEUE_PROCESS,
				  thread->frames[thread->count - 1]);
	}
	line_begin(run, thread);
	return true;
}

static inline bool line_put(struct line_run *run, struct line_thread *thread)
{
	const struct line_stage *stage = &run->line->stages[thread->at];
	typeof(*run->queues) *queue = &run->queues[thread->at];

	if (queue->head - queue->tail + thread->count > stage->capacity) {
		for (int i = 0; stage->drops && !stage->unmarked && i < thread->count; i++)
			line_mark(run, thread, EVENT_DROP, NAMES_QUEUE_PROCESS, thread->frames[i]);
		if (stage->drops)
			line_retire(run, thread, false);
		return stage->drops;
	}
	line_enter(run, thread, IDLE, WAIT_CONDITION, queue->taker);
	queue->filler = thread - run->threads + 1;
	for (int i = 0; i < thread->count; i++) {
		queue->frames[queue->head++ % LINE_QUEUE] = thread->frames[i];
		if (!stage->unmarked)
			line_mark(run, thread, EVENT_BEGIN, NAMES_QUEUE_PROCESS, thread->frames[i]);
	}
	thread->count = 0;
	return true;
}

static inline void line_end(struct line_run *run, struct line_thread *thread)
{
	const struct line_stage *stage = &run->line->stages[thread->at];
	bool keeps =
		!stage->keeps_one_in || !(run->queues[thread->at].seen++ % stage->keeps_one_in);

	if (thread->gil_wait > 0)
		line_emit(run, thread,
			  (struct event){ .length = ns(thread->gil_wait),
					  .reason = WAIT_GIL,
					  .kind = EVENT_WAIT });
	thread->gil_wait = 0;
	line_enter(run, thread, AT_QUEUE, stage->computes ? WAIT_UNKNOWN : WAIT_SLEEP, 0);
	if (stage->locks) {
		run->last_holder = run->lock_holder;
		run->lock_holder = 0;
	}
	for (int i = 0; i < thread->count; i++)
		line_mark(run, thread, keeps ? EVENT_END : EVENT_DROP, "PROCESS",
			  thread->frames[i]);
	thread->at++;
	if (!keeps || !stage[1].name)
		line_retire(run, thread, keeps);
	else if (!stage[1].workers)
		line_begin(run, thread);
}

/* The lock goes to whoever has waited longest. */
static inline bool line_lock(struct line_run *run, struct line_thread *thread)
{
	const struct line_stage *stages = run->line->stages, *stage = &stages[thread->at];

	for (const struct line_thread *other = run->threads;
	     stage->locks && other < run->threads + run->thread_count; other++)
		if (run->lock_holder || (other->state == AT_LOCK && stages[other->at].locks &&
					 other->since < thread->since))
			return false;
	if (stage->locks)
		run->lock_holder = thread - run->threads + 1;
	line_enter(run, thread, AT_WORK, WAIT_LOCK, run->last_holder);
	thread->left =
		stage->ms * (1 + run->line->jitter * (2.0 * rand_r(&run->seed) / RAND_MAX - 1));
	return true;
}

/* Gives whether it did anything. */
static inline bool line_step(struct line_run *run, struct line_thread *thread)
{
	switch (thread->state) {
	case IDLE:
		return line_take(run, thread);
	case AT_POOL:
		if (run->line->buffers && run->buffers_out == run->line->buffers)
			return false;
		run->buffers_out++;
		line_enter(run, thread, AT_LOCK, WAIT_POOL, run->last_returner);
		return true;
	case AT_LOCK:
		return line_lock(run, thread);
	case AT_WORK:
		if (thread->left > TICK_MS / 100)
			return false;
		line_end(run, thread);
		return true;
	default:
		return line_put(run, thread);
	}
}

static inline void line_tick(struct line_run *run, int64_t tick)
{
	struct line_thread *thread, *end = run->threads + run->thread_count;
	double computing = 0, speed;

	run->now = ns(1000 + (double)tick * TICK_MS);
	for (bool moved = true; moved;)
		for (moved = false, thread = end; thread-- > run->threads;)
			moved |= line_step(run, thread);
	for (thread = run->threads; thread < end; thread++)
		computing += thread->state == AT_WORK && run->line->stages[thread->at].computes;
	speed = MIN((run->line->has_gil ? 1 : run->line->cores ?: INFINITY) / computing, 1);
	for (thread = run->threads; thread < end; thread++) {
		bool computes = thread->state == AT_WORK && run->line->stages[thread->at].computes;

		thread->left -= TICK_MS * (computes ? speed : 1);
		thread->cpu += computes ? TICK_MS * speed : 0;
		*(run->line->has_gil ? &thread->gil_wait : &thread->cpu_wait) +=
			computes ? TICK_MS * (1 - speed) : 0;
		if (!tick || tick % TICKS_IN_SAMPLE)
			continue;
		line_emit(run, thread,
			  (struct event){ .cpu = ns(thread->cpu),
					  .cpu_wait = ns(thread->cpu_wait),
					  .period_ms = TICKS_IN_SAMPLE * TICK_MS,
					  .kind = EVENT_USAGE,
					  .flags = EVENT_WATCHED });
		thread->cpu = thread->cpu_wait = 0;
	}
}

struct line_truth {
	double fps, latency, dropped_share;
};

/* Run @line, and write its events to @harness. */
static inline struct line_truth line_run(const struct line *line, struct harness *harness)
{
	struct line_run *run = calloc(1, sizeof(*run));
	struct line_truth truth;

	if (!run)
		abort();
	run->line = line;
	run->harness = harness;
	run->due = (double)ns(1000);
	run->summer = wait_summer_new(&harness->names,
				      (struct event_sink){ profile_write, harness->profile });
	for (int i = 0; line->stages[i].name; i++)
		for (int j = 0; j < (i ? line->stages[i].workers : 1); j++)
			run->threads[run->thread_count++] =
				(struct line_thread){ .first = i, .since = ns(1000) };
	for (int64_t tick = 0; (double)tick * TICK_MS < 1000 * (line->seconds ?: 6); tick++)
		line_tick(run, tick);
	if (wait_summer_finish(run->summer))
		abort();
	wait_summer_free(run->summer);
	truth = (struct line_truth){ (run->delivered - 1) * NS_PER_S /
					     (double)(run->last_end - run->first_end),
				     run->latency_sum / run->delivered / NS_PER_MS,
				     run->dropped / (run->dropped + run->delivered) };
	free(run);
	return truth;
}

#endif
