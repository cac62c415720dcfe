// SPDX-License-Identifier: MIT
#include "source/stacks/thread_watch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "base/proc_memory.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/waits/task.h"

#define LIST_PERIOD (200 * NS_PER_MS)
#define MAX_THREADS 4096
/* A wait that has lasted this long is not worth frequent looks. */
#define LONG_WAIT (500 * NS_PER_MS)
/*
 * A long wait skips up to this many looks, and the next one stands for them all. The looks that
 * were skipped before it ended are lost, so they may add up to only this part of its length.
 */
#define MOST_SKIPPED_LOOKS 7
#define SKIPPED_PART_DIVISOR 32
/* For the weights of captures. */
#define RECENT_TIME (4 * NS_PER_S)
#define SLEEP_SLACK (20 * NS_PER_MS)
#define MOST_CORRECTION 4.0
#define MOST_OWED (500 * NS_PER_MS)
#define REPAYMENT_LOOKS 16
/* After this long, a running thread is too likely to have left the calls that it was sampled in. */
#define OLDEST_SAMPLE NS_PER_MS

struct watched {
	struct task task;
	uint32_t own_id;
	uintptr_t stack_end; /* where the readable memory above its stack ends, or zero */
	bool is_listed;
	bool is_on_condition; /* at the latest look */
	int64_t waiting_since; /* when its present wait was captured, or zero */
	struct task_call call; /* of that wait */
	int64_t skipped; /* the weight of the looks that it has skipped */
	int64_t ran, wanted_cpu; /* lately; the second includes its waits for a CPU */
	/* as of the latest look that found it asleep, from any origin; or zero */
	int64_t slept_in_all;
	/* Over its last seconds of sleep: the scheduler's figure, and that of the looks. */
	int64_t slept, seen_asleep;
	int64_t owed; /* how much more it has slept than its captures' weights add up to */
};

static struct watched *thread_find(struct thread_watch *watch, pid_t id)
{
	struct watched *thread = table_get(&watch->threads, id);

	if (thread || watch->threads.count >= MAX_THREADS)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || table_put(&watch->threads, id, thread)) {
		free(thread);
		return NULL;
	}
	thread->task = (struct task){ .pid = watch->pid, .id = id, .fd = -1 };
	return thread;
}

static void thread_list(void *context, pid_t id)
{
	struct watched *thread = thread_find(context, id);

	if (thread)
		thread->is_listed = true;
}

static int watch_find_index(const struct thread_watch *watch, pid_t id)
{
	for (int index = 0; index < TURNS_MAX_THREADS; index++)
		if (watch->indexed[index] == id)
			return index;
	return -1;
}

static void watch_index_threads(struct thread_watch *watch)
{
	const struct watched *thread;
	int index;

	for (index = 0; index < TURNS_MAX_THREADS; index++)
		if (!table_get(&watch->threads, watch->indexed[index]))
			watch->indexed[index] = 0;
	table_for_each(&watch->threads, thread) {
		if (watch_find_index(watch, thread->task.id) >= 0 ||
		    (index = watch_find_index(watch, 0)) < 0)
			continue;
		watch->indexed[index] = thread->task.id;
		turns_forget(&watch->turns, index);
	}
}

static void watch_list(struct thread_watch *watch)
{
	struct table before = watch->threads;
	struct watched *thread;
	char directory[32];

	table_for_each(&before, thread)
		thread->is_listed = false;
	snprintf(directory, sizeof(directory), "/proc/%d/task", watch->pid);
	proc_list(directory, thread_list, watch);
	before = watch->threads;
	watch->threads = (struct table){ 0 };
	table_for_each(&before, thread) {
		if (thread->is_listed && !table_put(&watch->threads, thread->task.id, thread))
			continue;
		task_close(&thread->task);
		free(thread);
	}
	table_release(&before);
	watch_index_threads(watch);
}

static struct python_stack *thread_read_python(struct thread_watch *watch, struct watched *thread,
					       uintptr_t sp, uintptr_t futex)
{
	if (!watch->python.runtime.layout)
		return NULL;
	thread->own_id = thread->own_id ?: task_own_id(&thread->task);
	return python_stack_read(&watch->python,
				 &(struct python_thread){ thread->task.id, thread->own_id,
							  thread->task.id == watch->pid, sp,
							  futex });
}

/* Since its times were last read. */
static bool thread_has_run(struct watched *thread)
{
	int64_t cpu = thread->task.cpu;

	return task_update(&thread->task) && thread->task.cpu != cpu;
}

/*
 * If the thread has run while it was read, its stack cannot be trusted. The capture then keeps only
 * the function that it slept in.
 */
static void thread_capture(struct thread_watch *watch, struct watched *thread, struct capture *head,
			   struct captures *captures)
{
	const struct task_call *call = &thread->call;
	unsigned char stack[STACK_COPY_SIZE];
	size_t size = proc_memory_read_directly(thread->task.id, call->sp, stack, sizeof(stack));
	struct capture *capture;

	head->kind = CAPTURE_WAITING;
	head->registers.values[STACK_PC] = call->pc;
	head->registers.values[STACK_SP] = call->sp;
	head->registers.known = call->pc ? REGISTER_BIT(STACK_PC) | REGISTER_BIT(STACK_SP) : 0;
	head->python = thread_read_python(watch, thread, call->sp,
					  call->reason == WAIT_CONDITION ? call->arguments[0] : 0);
	head->is_partial = size == sizeof(stack);
	capture = captures_add(captures, head, stack, size);
	if (!capture) {
		free(head->python);
		return;
	}
	captures_read_rest(captures, capture, watch->stack_size);
	if (thread_has_run(thread)) {
		free(capture->python);
		capture->python = NULL;
		capture->size = capture->rest_size = 0;
	} else if (!capture->python || !capture->python->waits_for_gil) {
		/* A wait for the GIL is captured at each look, as the holder's function changes. */
		thread->waiting_since = head->time;
	}
}

/*
 * The weight for a look that has found @thread asleep. On a busy machine looks come late, and not
 * at random moments, so they find too much or too little sleep. But the scheduler knows exactly how
 * long a thread has neither run nor waited for a CPU. So weights are scaled by the recent ratio of
 * the two, and what they still miss is spread over the next ones.
 */
static int64_t thread_weigh(struct watched *thread, int64_t now, int64_t weight)
{
	int64_t slept = now - thread->task.cpu - thread->task.cpu_wait,
		before = thread->slept_in_all;
	double factor;

	thread->slept_in_all = slept;
	if (!before || !thread->task.cpu_wait)
		return weight;
	thread->slept += slept - before;
	thread->owed += slept - before;
	thread->seen_asleep += weight;
	factor =
		(double)(thread->slept + SLEEP_SLACK) / (double)(thread->seen_asleep + SLEEP_SLACK);
	factor += ((double)thread->owed / (double)weight - factor) / REPAYMENT_LOOKS;
	/* In steps, since equal weights take less room in the dump. */
	weight = weight * lround(MIN(MAX(factor, 1 / MOST_CORRECTION), MOST_CORRECTION) * 16) / 16;
	thread->owed = MIN(MAX(thread->owed - weight, -MOST_OWED), MOST_OWED);
	if (thread->seen_asleep > RECENT_TIME) {
		thread->slept /= 2;
		thread->seen_asleep /= 2;
	}
	return weight;
}

/* A thread that does not sleep may be waiting for a CPU, which is no function's time. */
static int64_t thread_weigh_runnable(struct watched *thread, const struct task *before,
				     int64_t weight)
{
	int64_t ran = thread->task.cpu - before->cpu;

	thread->ran += ran;
	thread->wanted_cpu += ran + thread->task.cpu_wait - before->cpu_wait;
	if (thread->wanted_cpu > RECENT_TIME) {
		thread->ran /= 2;
		thread->wanted_cpu /= 2;
	}
	return thread->wanted_cpu ?
		       MAX(weight *
				   lround(32.0 * (double)thread->ran / (double)thread->wanted_cpu) /
				   32,
			   1) :
		       weight;
}

/* Gives whether there was something to see, such as a wait shorter than LONG_WAIT. */
static bool thread_look(struct thread_watch *watch, struct watched *thread, struct capture head,
			bool notes_runnable, struct captures *captures)
{
	struct task_call before = thread->call;
	int64_t cpu = thread->task.cpu, skipped = thread->skipped, running_weight;
	const struct task earlier = thread->task;
	bool is_long = thread->waiting_since && head.time - thread->waiting_since > LONG_WAIT;
	bool has_not_run;

	if (is_long && skipped + head.weight <=
			       MIN(MOST_SKIPPED_LOOKS * head.weight,
				   (head.time - thread->waiting_since) / SKIPPED_PART_DIVISOR)) {
		thread->skipped += head.weight;
		return false;
	}
	thread->skipped = 0;
	if (!task_update(&thread->task))
		return false;
	running_weight = thread_weigh_runnable(thread, &earlier, head.weight);
	head.thread = thread->task.id;
	head.time = clock_now();
	head.kind = CAPTURE_STILL_WAITING;
	thread->is_on_condition = false;
	has_not_run = thread->waiting_since && thread->task.cpu == cpu;
	if (!(has_not_run && is_long) && !task_read_call(&thread->task, &thread->call)) {
		thread->waiting_since = 0;
		head.kind = CAPTURE_RUNNABLE;
		head.weight = running_weight;
		head.ran = cpu ? thread->task.cpu - cpu : 0;
		if (watch->is_unsampled)
			head.python = thread_read_python(watch, thread, UINTPTR_MAX, 0);
		if ((notes_runnable || watch->is_unsampled) &&
		    !captures_add(captures, &head, NULL, 0))
			free(head.python);
		return watch->is_unsampled;
	}
	if (clock_now() - head.time > OLDEST_SAMPLE && thread_has_run(thread)) {
		/* We were held up, so the wait may have begun after head.time, in another stage. */
		thread->waiting_since = 0;
		return true;
	}
	head.reason = task_call_is_for_lock(&thread->call) ? WAIT_LOCK : thread->call.reason;
	thread->is_on_condition = head.reason == WAIT_CONDITION;
	if (has_not_run && thread->call.sp == before.sp && thread->call.pc == before.pc) {
		head.weight = thread_weigh(thread, head.time, head.weight + skipped);
		captures_add(captures, &head, NULL, 0);
		return !is_long;
	}
	thread->waiting_since = 0;
	head.weight = thread_weigh(thread, head.time, head.weight);
	thread_capture(watch, thread, &head, captures);
	return true;
}

static void watch_note_turns(struct thread_watch *watch, struct capture head,
			     struct captures *captures)
{
	uint32_t present = 0, waiting = 0;

	for (unsigned int index = 0; index < TURNS_MAX_THREADS; index++) {
		const struct watched *thread =
			watch->indexed[index] ? table_get(&watch->threads, watch->indexed[index]) :
						NULL;

		present |= (uint32_t) !!thread << index;
		waiting |= (uint32_t)(thread && thread->is_on_condition) << index;
	}
	turns_note(&watch->turns, present, waiting);
	head.kind = CAPTURE_TURN;
	head.weight = 0;
	for (uint32_t busy = present & ~waiting; busy; busy &= busy - 1) {
		int owner = turns_find_owner(&watch->turns, __builtin_ctz(busy), waiting);

		if (owner < 0)
			continue;
		head.thread = watch->indexed[owner];
		head.child = watch->indexed[__builtin_ctz(busy)];
		captures_add(captures, &head, NULL, 0);
	}
}

bool thread_watch_look(struct thread_watch *watch, const struct look *look,
		       struct captures *captures)
{
	struct capture head = { .pid = watch->pid, .time = clock_now(), .weight = look->weight };
	struct watched *thread;
	bool is_active = false;

	if (head.time >= watch->list_at && !look->is_of_frameless) {
		watch_list(watch);
		watch->list_at = head.time + LIST_PERIOD;
	}
	table_for_each(&watch->threads, thread)
		if (!!table_get(look->frameless, thread->task.id) == look->is_of_frameless)
			is_active |=
				thread_look(watch, thread, head, look->notes_runnable, captures);
	if (look->is_of_frameless)
		watch_note_turns(watch, head, captures);
	return is_active;
}

/*
 * The kernel's copy of a stack ends at the first page that was never touched, as in a large local
 * array. Reading such pages from here maps the zero page there, so that later copies get past them.
 */
static void thread_fill_stack(struct watched *thread, const struct capture *capture)
{
	uintptr_t end = capture->registers.values[STACK_SP] + capture->size;
	unsigned char ignored[STACK_COPY_SIZE];

	if (capture->size && !capture->is_partial && end != thread->stack_end)
		thread->stack_end = end + proc_memory_read_directly(thread->task.id, end, ignored,
								    sizeof(ignored));
}

void thread_watch_complete(struct thread_watch *watch, struct capture *capture,
			   struct captures *captures)
{
	struct watched *thread = thread_find(watch, capture->thread);

	if (!thread)
		return;
	if (watch->stack_size && clock_now() - capture->time < OLDEST_SAMPLE)
		captures_read_rest(captures, capture, watch->stack_size);
	capture->python = thread_read_python(watch, thread, capture->registers.values[STACK_SP], 0);
	thread_fill_stack(thread, capture);
}

/* A wait is captured only once, so those that go on must be captured again to show more. */
static void watch_forget_waits(struct thread_watch *watch)
{
	struct watched *thread;

	table_for_each(&watch->threads, thread)
		thread->waiting_since = 0;
}

void thread_watch_set_python(struct thread_watch *watch, struct python_runtime runtime)
{
	if (runtime.address == watch->python.runtime.address &&
	    runtime.layout == watch->python.runtime.layout)
		return;
	python_reader_release(&watch->python);
	watch->python.runtime = runtime;
	watch_forget_waits(watch);
}

void thread_watch_set_stack_size(struct thread_watch *watch, size_t size)
{
	if (size != watch->stack_size)
		watch_forget_waits(watch);
	watch->stack_size = size;
}

void thread_watch_release(struct thread_watch *watch)
{
	struct watched *thread;

	table_for_each(&watch->threads, thread)
		task_close(&thread->task);
	table_free_all(&watch->threads);
	python_reader_release(&watch->python);
}
