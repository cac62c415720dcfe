// SPDX-License-Identifier: MIT
#include "source/stacks/stack_source.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "model/clock.h"
#include "model/event_queue.h"
#include "source/memory/region_reader.h"
#include "source/stacks/collector.h"
#include "source/stacks/kernel_time.h"
#include "source/stacks/stack_naming.h"
#include "source/waits/task.h"
#include "uapi/preload.h"

/* The merge has already passed on the events from this long before the previous pass. */
#define LATEST_SAMPLE (90 * NS_PER_MS)
/* A thread or a process is forgotten when it has been gone for this long. */
#define FORGET_TIME (2 * NS_PER_S)
/* By this time after its start, a program has loaded the preloaded library if it ever will. */
#define LOADING_TIME (500 * NS_PER_MS)
/*
 * Passes are frequent for STARTING_TIME after a process is added, while it loads its libraries.
 * Later they are spaced so that AIMED_BYTES of captures gather, up to LONGEST_PATIENCE apart.
 */
#define STARTING_TIME (2 * NS_PER_S)
#define LONGEST_PATIENCE (250 * NS_PER_MS)
/* While all of a process's stacks unwind, its mappings are checked only this often. */
#define MAPPINGS_PERIOD (500 * NS_PER_MS)
#define AIMED_BYTES (4 << 20)
#define MAX_THREADS 8192
/* The most that is read of one stack, however deep it is. */
#define MAX_STACK_SIZE (1 << 20)
/*
 * A process's samples are fetched at once when at least this many of them, and at least one in this
 * many, were cut short. That costs a wake-up for each.
 */
#define DEEP_SAMPLES 8

#define PERF_ADVICE "run as root, or set kernel.perf_event_paranoid to 2"

_Static_assert(COLLECTOR_MAX_PROCESSES == SAMPLE_MAX_PROCESSES, "every process can be collected");

struct thread {
	pid_t id;
	uint32_t traced_id; /* the id in its events, which differs in a pid namespace */
	int64_t seen_at;
	uint32_t waiting_stack; /* that of its latest wait */
	struct kernel_time kernel;
};

struct process {
	struct address_space space;
	struct table threads;
	uint32_t thread_offset;
	bool is_unsampled; /* neither perf events nor timers sample its running threads */
	size_t stack_size; /* this and the next are as in struct collected_process */
	bool runs_deep;
	uint64_t running_samples, cut_samples;
	int64_t added_at, listed_at, updated_at;
};

struct stack_source {
	struct source base;
	struct stack_settings settings;
	int64_t period;
	int perf_failure;
	int64_t ring_bytes;
	bool sees_kernel, has_noted_running, has_noted_waiting, has_noted_timers;
	char variable[TIMER_SAMPLER_VARIABLE_SIZE];
	struct collector *collector;
	struct event_queue event_queue;
	struct binaries binaries;
	struct table processes; /* by pid */
	size_t thread_count;
	int64_t previous, now, sweep_at, added_at;
	struct native_stack native;
};

static uint32_t traced_id(const struct process *process, pid_t thread)
{
	const struct task task = { .pid = process->space.pid, .id = thread };

	return process->thread_offset ? task_own_id(&task) + process->thread_offset :
					(uint32_t)thread;
}

static struct thread *thread_find(struct stack_source *source, struct process *process, pid_t id)
{
	struct thread *thread = table_get(&process->threads, id);

	if (!thread && source->thread_count < MAX_THREADS &&
	    (thread = event_queue_allocate(&source->event_queue, &process->threads, id,
					   sizeof(*thread)))) {
		thread->id = id;
		thread->traced_id = traced_id(process, id);
		source->thread_count++;
	}
	if (thread)
		thread->seen_at = source->now;
	return thread;
}

/*
 * A sample that is too late for the merge would be put in whatever stage its thread is in by now.
 * So a late sample of running time is passed on without its thread, and any other is dropped.
 */
static void sample_add(struct stack_source *source, const struct process *process,
		       const struct thread *thread, struct event sample)
{
	sample.kind = EVENT_SAMPLE;
	if (thread && sample.time > source->previous - LATEST_SAMPLE &&
	    sample.time <= clock_now()) {
		sample.thread = thread->traced_id;
		sample.key = sample.weight ? process->space.pid : sample.key;
		sample.flags |= thread->id == process->space.pid ? 0 : EVENT_WORKER;
	} else if (sample.flags & EVENT_OFF_CPU || !sample.weight) {
		return;
	} else {
		sample.time = source->now;
	}
	event_queue_add(&source->event_queue, sample);
}

/* Gives whether its mappings were read again. That happens at most once in a pass. */
static bool process_update(const struct stack_source *source, struct process *process)
{
	bool is_due = process->updated_at != source->now;

	process->updated_at = source->now;
	return is_due && address_space_update(&process->space, source->now);
}

static void process_set_unsampled(struct stack_source *source, struct process *process, int err)
{
	struct error note;

	process->is_unsampled = true;
	if (source->has_noted_running)
		return;
	source->has_noted_running = true;
	error_set(
		&note, err,
		"no native stacks of process %d while it runs, since perf events fail: %s; " PERF_ADVICE
		"%s",
		process->space.pid, strerror(-err),
		source->perf_failure ? ", or launch it with 'record --' and the preloaded library" :
				       "");
	source->settings.note(note.text);
}

static void source_note_hidden_waits(struct stack_source *source, pid_t pid)
{
	struct error note;

	if (source->has_noted_waiting)
		return;
	source->has_noted_waiting = true;
	error_set(
		&note, -EPERM,
		"no stacks of process %d while it waits, since its memory may not be read; run as root, or launch it with 'record --'",
		pid);
	source->settings.note(note.text);
}

static void source_note_missing_timer(struct stack_source *source, pid_t pid)
{
	struct error note;

	if (source->has_noted_timers || !*source->variable)
		return;
	source->has_noted_timers = true;
	error_set(
		&note, source->perf_failure,
		"no native stacks of a running thread of process %d, since perf events fail and it has no timer, as in a namespace of its own; " PERF_ADVICE
		", or record inside the namespace",
		pid);
	source->settings.note(note.text);
}

/* A static program takes no preloaded library, and so has no timers. */
static void process_check_timers(struct stack_source *source, struct process *process)
{
	if (!*source->variable || source->now - process->added_at < LOADING_TIME)
		return;
	process_update(source, process);
	if (!process->space.count || address_space_has(&process->space, PRELOAD_NAME))
		process->is_unsampled = false;
	else
		process_set_unsampled(source, process, source->perf_failure);
}

/* @wanted is the least of the stack that would have let @capture be unwound further, or zero. */
static void process_note_depth(struct process *process, const struct capture *capture,
			       size_t wanted)
{
	bool is_running = capture->kind == CAPTURE_RUNNING;

	process->running_samples += is_running;
	if (!wanted || wanted >= MAX_STACK_SIZE)
		return;
	process->cut_samples += is_running;
	process->runs_deep |=
		process->cut_samples >= MAX(DEEP_SAMPLES, process->running_samples / DEEP_SAMPLES);
	/* The callers of that function need some room too. */
	if (wanted > process->stack_size)
		process->stack_size = MIN(wanted + STACK_COPY_SIZE, MAX_STACK_SIZE);
}

static uint32_t capture_stack(struct stack_source *source, struct process *process,
			      const struct capture *capture)
{
	int stack;

	if (source->now - process->updated_at > MAPPINGS_PERIOD)
		process_update(source, process);
	unwinder_run(&process->space, capture, &source->native);
	if ((!source->native.is_whole || source->native.has_guesses) &&
	    process_update(source, process))
		unwinder_run(&process->space, capture, &source->native);
	process_note_depth(process, capture, source->native.wanted_size);
	stack = stack_naming_run(&source->event_queue.names->stacks, &source->native,
				 capture->python);
	return event_queue_check(&source->event_queue, stack) ? stack : STACK_EMPTY;
}

/*
 * Python's functions are read after the sample, and on a busy machine the thread may be in its next
 * stage by then. So a sample whose time is theirs counts for the moment at which they were read.
 */
static int64_t running_time(const struct capture *capture, const struct native_stack *native)
{
	const struct code_site *innermost = native->count ? native->frames->site : NULL;

	return capture->python && innermost && innermost->traits & CODE_IS_PYTHON ?
		       capture->python->time :
		       capture->time;
}

/*
 * A capture of an unknown process is dropped: perf events are also inherited by children that are
 * not traced.
 */
static void capture_take(struct stack_source *source, const struct capture *capture)
{
	struct process *process = table_get(&source->processes, capture->pid);
	struct thread *thread = process ? thread_find(source, process, capture->thread) : NULL;
	struct event sample = { .time = capture->time,
				.weight = MIN(capture->weight, INT32_MAX),
				.reason = capture->reason };

	if (capture->kind == CAPTURE_LOST)
		sample_add(source, NULL, NULL, sample);
	if (!thread)
		return;
	switch (capture->kind) {
	case CAPTURE_RUNNING:
		sample.stack = capture_stack(source, process, capture);
		sample.time = running_time(capture, &source->native);
		if (*source->variable)
			sample.weight = MIN(kernel_time_correct(&thread->kernel, capture->weight),
					    INT32_MAX);
		kernel_time_note_sample(&thread->kernel, capture->weight);
		break;
	case CAPTURE_WAITING:
		if (!capture->registers.known)
			source_note_hidden_waits(source, capture->pid);
		thread->waiting_stack = capture_stack(source, process, capture);
		/* fall through */
	case CAPTURE_STILL_WAITING:
		sample.stack = thread->waiting_stack;
		sample.flags = EVENT_OFF_CPU;
		if (capture->python && capture->python->waits_for_gil)
			sample.reason = WAIT_GIL;
		break;
	case CAPTURE_NEW_THREAD:
	case CAPTURE_TURN:
		sample.key = traced_id(process, capture->child);
		sample.reason = capture->kind == CAPTURE_TURN ? WAIT_CONDITION : WAIT_EXIT;
		break;
	default:
		if (process->is_unsampled) {
			sample.stack = capture_stack(source, process, capture);
			break;
		}
		kernel_time_note_look(&thread->kernel, capture->time, capture->ran, source->period);
		if (!kernel_time_lacks_samples(&thread->kernel, source->period))
			return;
		source_note_missing_timer(source, capture->pid);
		sample.weight = MIN(MAX(capture->ran, 1), INT32_MAX);
	}
	sample_add(source, process, thread, sample);
}

static void thread_add_kernel_time(struct stack_source *source, const struct process *process,
				   struct thread *thread)
{
	const struct task task = { .pid = process->space.pid, .id = thread->id };
	struct proc_stat stat;
	unsigned int count;
	int stack;

	if (!thread->kernel.look_count || !task_stat(&task, &stat))
		return;
	count = kernel_time_share_out(&thread->kernel, &stat);
	stack = count ? stacks_push(&source->event_queue.names->stacks, STACK_EMPTY,
				    (struct function_name){ FUNCTION_KERNEL }) :
			0;
	for (unsigned int i = 0; i < count && event_queue_check(&source->event_queue, stack); i++)
		if (thread->kernel.looks[i].ran)
			sample_add(source, process, thread,
				   (struct event){
					   .time = thread->kernel.looks[i].time,
					   .stack = stack,
					   .weight = MIN(thread->kernel.looks[i].ran, INT32_MAX) });
}

static void process_add_kernel_time(struct stack_source *source, const struct process *process)
{
	struct thread *thread;

	table_for_each(&process->threads, thread)
		thread_add_kernel_time(source, process, thread);
}

static void process_free(struct stack_source *source, struct process *process)
{
	source->thread_count -= process->threads.count;
	table_free_all(&process->threads);
	address_space_release(&process->space);
	free(process);
}

/*
 * Forget the processes and threads that have gone. Removing an entry may move another to a slot
 * that the loop has passed, in which case the next sweep finds it.
 */
static void source_sweep(struct stack_source *source)
{
	/* At a low rate, a thread that waits for long is seen only now and then. */
	int64_t since = source->now - MAX(2 * FORGET_TIME, 16 * source->period);
	struct process *process;
	struct thread *thread;

	for (size_t i = 0; (process = table_next(&source->processes, &i));) {
		if (process->listed_at < source->now - FORGET_TIME) {
			process_free(source, table_remove(&source->processes, process->space.pid));
			continue;
		}
		for (size_t j = 0; (thread = table_next(&process->threads, &j));) {
			if (thread->seen_at >= since)
				continue;
			free(table_remove(&process->threads, thread->id));
			source->thread_count--;
		}
	}
	binaries_trim(&source->binaries);
	source->sweep_at = source->now + FORGET_TIME;
}

static struct process *process_add(struct stack_source *source, pid_t pid)
{
	struct process *process = event_queue_allocate(&source->event_queue, &source->processes,
						       pid, sizeof(*process));
	const struct task task = { .pid = pid, .id = pid };
	int err;

	if (!process)
		return NULL;
	process->space = (struct address_space){ .binaries = &source->binaries, .pid = pid };
	process->thread_offset = region_thread_offset(pid, task_own_id(&task));
	source->added_at = process->added_at = source->now;
	err = collector_attach(source->collector, pid) ?:
		      *source->variable		       ? 0 :
							 source->perf_failure;
	if (err)
		process_set_unsampled(source, process, err);
	return process;
}

/* If memory runs out, the only harm is that a thread is looked at more often than it need be. */
static void process_list_frameless(const struct stack_settings *settings,
				   const struct process *process, struct table *frameless)
{
	struct thread *thread;

	table_for_each(&process->threads, thread)
		if (!settings->has_frames(settings->processes.context, thread->traced_id))
			table_put(frameless, thread->id, thread);
}

static void source_follow_processes(struct stack_source *source)
{
	struct collected_process collected[SAMPLE_MAX_PROCESSES];
	const struct process_lister *lister = &source->settings.processes;
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = lister->list(lister->context, pids), kept = 0;
	struct table frameless = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct process *process =
			table_get(&source->processes, pids[i]) ?: process_add(source, pids[i]);

		if (!process)
			continue;
		process->listed_at = source->now;
		process_check_timers(source, process);
		process_list_frameless(&source->settings, process, &frameless);
		if (source->now - process->added_at < STARTING_TIME) {
			process_update(source, process);
			address_space_find_python(&process->space);
		}
		collected[kept++] =
			(struct collected_process){ pids[i], process->is_unsampled,
						    process->runs_deep, process->space.python,
						    process->stack_size };
	}
	collector_set_processes(source->collector, collected, kept, &frameless);
}

static int source_read(struct source *base, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct stack_source *source = container_of(base, struct stack_source, base);
	struct captures captures = { 0 };
	const struct capture *capture;
	struct process *process;

	source->now = clock_now();
	source->previous = source->previous ?: source->now;
	source_follow_processes(source);
	collector_take(source->collector, &captures);
	list_for_each(&captures.list, capture, link)
		capture_take(source, capture);
	base->patience = source->now - source->added_at < STARTING_TIME ?
				 0 :
				 MIN(source_patience(source->now - source->previous, captures.bytes,
						     AIMED_BYTES),
				     LONGEST_PATIENCE);
	captures_release(&captures);
	if (!source->sees_kernel)
		table_for_each(&source->processes, process)
			process_add_kernel_time(source, process);
	if (source->now >= source->sweep_at)
		source_sweep(source);
	source->previous = source->now;
	return event_queue_flush(&source->event_queue, sink) ? error_no_memory(error) : 0;
}

static void source_close(struct source *base)
{
	struct stack_source *source = container_of(base, struct stack_source, base);
	struct process *process;

	collector_free(source->collector);
	memory_budget_return_ring(source->settings.budget, source->ring_bytes);
	table_for_each(&source->processes, process)
		process_free(source, process);
	table_release(&source->processes);
	binaries_release(&source->binaries);
	event_queue_release(&source->event_queue);
	free(source);
}

static struct cpu_sampler *cpu_sampler_open(struct stack_source *source)
{
	struct cpu_sampler *sampler = NULL;

	source->perf_failure = perf_sampler_open(&sampler, source->period, source->settings.budget);
	if (source->perf_failure && source->settings.can_preload)
		timer_sampler_open(&sampler, source->period, source->variable);
	source->sees_kernel = sampler && sampler->sees_kernel;
	source->ring_bytes = sampler ? sampler->ring_bytes : 0;
	return sampler;
}

/*
 * Each pass frees megabytes of captures. By default glibc gives that memory back to the kernel, and
 * faulting it in again takes a tenth of the time that stacks cost.
 */
static void allocator_keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
	mallopt(M_TRIM_THRESHOLD, 2 * AIMED_BYTES);
	mallopt(M_MMAP_THRESHOLD, MAX_STACK_SIZE);
#endif
}

int stack_source_open(struct source **opened, struct names *names,
		      const struct stack_settings *settings, struct error *error)
{
	struct stack_source *source = calloc(1, sizeof(*source));

	if (!source)
		return error_no_memory(error);
	source->base = (struct source){ source_read, source_close, -1 };
	source->settings = *settings;
	source->period = NS_PER_S / settings->rate;
	source->event_queue.names = names;
	source->collector = collector_new(cpu_sampler_open(source), source->period);
	if (!source->collector) {
		source_close(&source->base);
		return error_no_memory(error);
	}
	allocator_keep_freed_memory();
	*opened = &source->base;
	return 0;
}

const char *stack_source_variable(const struct source *base)
{
	const struct stack_source *source = container_of(base, struct stack_source, base);

	return *source->variable ? source->variable : NULL;
}

int stack_source_check(struct error *detail)
{
	struct cpu_sampler *sampler;
	int err = perf_sampler_open(&sampler, NS_PER_S, NULL);

	if (err)
		return error_set(detail, err, "perf events fail: %s; " PERF_ADVICE, strerror(-err));
	error_set(detail, 0, "by perf events%s",
		  sampler->sees_kernel ? "" :
					 "; only root sees which function's time is in the kernel");
	sampler->close(sampler);
	return 0;
}
