// SPDX-License-Identifier: MIT
#include "source/waits/wait_source.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cgroup.h"
#include "base/proc.h"
#include "model/clock.h"
#include "model/event_queue.h"
#include "sdk/layout.h"
#include "source/waits/table_reader.h"
#include "source/waits/task.h"

#define SAMPLE_PERIOD (500 * NS_PER_MS)
/*
 * A sample is due this much early, since passes that come once in each period are never exactly on
 * time.
 */
#define SAMPLE_SLACK (10 * NS_PER_MS)
/*
 * A wait that has lasted this long is reported in pieces, one with each sample, and not at its end.
 */
#define LASTING_WAIT (250 * NS_PER_MS)
/*
 * A thread that ran for less than 1/AT_REST of the time is taken to have only handled signals
 * during its wait.
 */
#define AT_REST 20
#define FIRST_SEARCH_DELAY (50 * NS_PER_MS)
#define LONGEST_SEARCH_DELAY NS_PER_S
#define MAX_THREADS 8192
#define MAX_QUOTAS 8
/* How long the other end of a pipe is remembered, and for how many pipes. */
#define PEER_LIFE (2 * NS_PER_S)
#define PEER_COUNT 64

_Static_assert((int)WAIT_TIMED_OUT == EVENT_TIMED_OUT && (int)WAIT_OUTPUT == EVENT_OUTPUT &&
		       (int)WAIT_AGAIN == EVENT_AGAIN,
	       "a record's flags are its event's");

struct thread {
	struct task task;
	uint32_t own_id; /* in the process's namespace */
	int64_t told_until; /* its waits have been reported up to this time */
	struct event lasting; /* the latest piece of the wait that it was in at the latest sample */
	uint32_t object; /* of that wait, as in struct wait_slot */
	bool listed;
};

struct process {
	struct wait_source *source;
	pid_t pid;
	bool listed;
	struct table_reader reader;
	int64_t search_at, search_delay;
	int64_t sampled_at; /* zero before the first time */
	struct table threads; /* by their ids in our namespace */
	struct table own_threads; /* the same, by those in theirs */
	struct {
		uint64_t periods, throttled;
	} quotas[MAX_QUOTAS];
	size_t quota_count;
	/* The share of the time since the previous sample that it was throttled. */
	double throttled;
};

/* Who has the other end of a pipe or a socket pair. */
struct peer {
	uint32_t inode;
	pid_t asker, pid;
	int fd;
	int64_t found_at;
};

struct wait_source {
	struct source base;
	struct process_lister lister;
	const struct memory_source *memory;
	bool launched;
	struct event_queue event_queue;
	struct table processes; /* by pid */
	size_t thread_count;
	int64_t started_at, previous, now, sample_at;
	struct peer peers[PEER_COUNT];
};

static uint32_t process_thread_id(const struct process *process, uint32_t own_id)
{
	return own_id ? own_id + process->reader.thread_offset : 0;
}

static void peer_find(struct wait_source *source, struct peer *peer)
{
	const struct process *other;

	table_for_each(&source->processes, other) {
		const struct wait_table *table = other->reader.table;

		for (int fd = 0; table && other->pid != peer->asker && fd < WAIT_DESCRIPTORS;
		     fd++) {
			if (load_relaxed(&table->users[fd]) &&
			    descriptor_inode(other->pid, fd) == peer->inode) {
				peer->pid = other->pid;
				peer->fd = fd;
				return;
			}
		}
	}
}

/* The thread of another traced process that last used the pipe or socket @inode, or zero. */
static uint32_t peer_thread(const struct process *process, uint32_t inode)
{
	struct wait_source *source = process->source;
	struct peer *peer =
		&source->peers[hash_u64((uint64_t)inode << 32 | process->pid) % PEER_COUNT];
	const struct process *other;

	if (!inode || source->processes.count < 2)
		return 0;
	/* An entry is replaced at most once a pass, whatever inodes a program names. */
	if (source->now - peer->found_at > (peer->pid ? PEER_LIFE : SAMPLE_PERIOD)) {
		*peer = (struct peer){ .inode = inode,
				       .asker = process->pid,
				       .found_at = source->now };
		peer_find(source, peer);
	}
	other = table_get(&source->processes, peer->pid);
	if (peer->inode != inode || peer->asker != process->pid || !other || !other->reader.table)
		return 0;
	return process_thread_id(other, load_relaxed(&other->reader.table->users[peer->fd]));
}

static void record_take(void *context, const struct wait_record *record)
{
	struct process *process = context;
	struct thread *thread = table_get(&process->own_threads, record->thread);
	int64_t earliest = process->source->started_at;
	struct event wait = {
		.time = record->end,
		.spread = record->spread,
		.thread = process_thread_id(process, record->thread),
		.waker = process_thread_id(process, record->waker) ?:
				 peer_thread(process, record->peer),
		.reason = record->reason,
		.kind = EVENT_WAIT,
		.flags = record->flags & (EVENT_TIMED_OUT | EVENT_OUTPUT | EVENT_AGAIN),
	};

	if (thread && !record->spread) {
		earliest = MAX(earliest, thread->told_until);
		thread->told_until = MAX(thread->told_until, wait.time);
	}
	wait.length = MIN(record->length, wait.time - earliest);
	if (wait.length > 0)
		event_queue_add(&process->source->event_queue, wait);
}

/* Report the wait in @thread->lasting from @since until @until. */
static void thread_tell_lasting(struct process *process, struct thread *thread, int64_t since,
				int64_t until)
{
	struct event *wait = &thread->lasting;

	wait->kind = EVENT_WAIT;
	wait->flags |= EVENT_UNFINISHED;
	wait->thread = process_thread_id(process, thread->own_id);
	wait->time = until;
	wait->length = until - MAX(MAX(since, thread->told_until), process->source->started_at);
	thread->told_until = MAX(thread->told_until, until);
	if (wait->length > 0)
		event_queue_add(&process->source->event_queue, *wait);
}

static struct event slot_wait(const struct process *process, const struct wait_slot *slot)
{
	struct event wait = { .reason = slot->reason, .flags = slot->flags & EVENT_OUTPUT };

	wait.waker = process_thread_id(process, slot->holder);
	if (slot->fd >= 0) {
		wait.reason = descriptor_reason(process->pid, slot->fd);
		if (wait.reason == WAIT_PIPE)
			wait.waker = peer_thread(process, descriptor_inode(process->pid, slot->fd));
	}
	wait.reason = wait_reason_within(slot->scope, wait.reason);
	return wait;
}

/*
 * A lock such as GLib's does not record its holder. Gives a thread that has been stuck at another
 * lock since the previous sample, and so may have it; or NULL. Of several, it takes the one with
 * the next higher id, wrapping around, so that any number of deadlocked threads form one cycle.
 */
static const struct thread *lock_suspect(const struct process *process, const struct thread *waiter)
{
	const struct thread *thread, *next = NULL;
	struct wait_slot slot;

	table_for_each(&process->threads, thread) {
		if (thread == waiter || !thread->lasting.kind ||
		    thread->lasting.reason != WAIT_LOCK || thread->object == waiter->object ||
		    !table_reader_slot(&process->reader, thread->own_id, &slot) ||
		    slot.since > process->sampled_at)
			continue;
		if (!next || thread->own_id - waiter->own_id < next->own_id - waiter->own_id)
			next = thread;
	}
	return next;
}

static void thread_suspect_holder(const struct process *process, struct thread *thread)
{
	const struct thread *suspect = lock_suspect(process, thread);

	thread->lasting.waker = suspect ? process_thread_id(process, suspect->own_id) : 0;
	thread->lasting.flags &= ~EVENT_SUSPECTED;
	thread->lasting.flags |= suspect ? EVENT_SUSPECTED : 0;
}

/* Fill in @thread->lasting from /proc. False if it does not sleep. */
static bool thread_find_wait(const struct process *process, struct thread *thread)
{
	struct event *wait = &thread->lasting;

	if (!task_find_wait(&thread->task, wait))
		return false;
	/*
	 * The word is only a thread's id if the futex is a glibc mutex, so ignore one that names no
	 * thread of this process.
	 */
	if (!table_get(&process->own_threads, wait->waker))
		wait->waker = 0;
	if (wait->waker)
		wait->reason = WAIT_LOCK;
	wait->waker = process_thread_id(process, wait->waker);
	return true;
}

/*
 * Report the wait that the thread is in right now, if that has lasted. It has run for @cpu since
 * the previous sample.
 */
static void thread_look(struct process *process, struct thread *thread, int64_t cpu)
{
	int64_t now = process->source->now, since = process->sampled_at;
	struct wait_slot slot;

	if (process->reader.table && table_reader_slot(&process->reader, thread->own_id, &slot) &&
	    (slot.since > since || cpu < (now - since) / AT_REST)) {
		if (slot.since > now - LASTING_WAIT) {
			thread->lasting.kind = 0;
			return;
		}
		if (slot.since > since || !thread->lasting.kind)
			thread->lasting = slot_wait(process, &slot);
		thread->object = slot.object;
		if (slot.reason == WAIT_LOCK && slot.object && slot.since <= since)
			thread_suspect_holder(process, thread);
		thread_tell_lasting(process, thread, slot.since, now);
		return;
	}
	/* It has no hooks, or is in a call that they do not see. */
	if (cpu || !thread->lasting.kind)
		thread->lasting = (struct event){ 0 };
	if (!cpu && (thread->lasting.kind || thread_find_wait(process, thread)))
		thread_tell_lasting(process, thread, since, now);
}

static struct thread *thread_add(struct process *process, pid_t id)
{
	struct wait_source *source = process->source;
	struct thread *thread = NULL;

	if (source->thread_count < MAX_THREADS)
		thread = event_queue_allocate(&source->event_queue, &process->threads, id,
					      sizeof(*thread));
	else
		event_queue_lose(&source->event_queue, DOMAIN_WAITS, GAP_LIMIT, source->now,
				 source->now, 1);
	if (!thread)
		return NULL;
	source->thread_count++;
	thread->task = (struct task){ .pid = process->pid, .id = id, .fd = -1 };
	thread->own_id = process->reader.thread_offset ? task_own_id(&thread->task) : (uint32_t)id;
	event_queue_check(&source->event_queue,
			  table_put(&process->own_threads, thread->own_id, thread));
	return thread;
}

static void thread_free(struct process *process, struct thread *thread)
{
	process->source->thread_count--;
	task_close(&thread->task);
	free(thread);
}

static void thread_sample(void *context, pid_t id)
{
	struct process *process = context;
	struct wait_source *source = process->source;
	struct thread *thread = table_get(&process->threads, id) ?: thread_add(process, id);
	int64_t period = MIN((source->now - process->sampled_at) / NS_PER_MS, UINT16_MAX);
	struct event usage = { .time = source->now, .kind = EVENT_USAGE, .period_ms = period };

	if (!thread || thread->listed)
		return;
	/* A thread that was not there at the previous sample has had all of its time since. */
	usage.cpu = thread->task.cpu;
	usage.cpu_wait = thread->task.cpu_wait;
	thread->listed = task_update(&thread->task);
	if (!thread->listed || !process->sampled_at)
		return;
	usage.cpu = MAX(thread->task.cpu - usage.cpu, 0);
	usage.cpu_wait = MAX(thread->task.cpu_wait - usage.cpu_wait, 0);
	thread_look(process, thread, usage.cpu);
	if (!usage.cpu && !usage.cpu_wait)
		return;
	usage.thread = process_thread_id(process, thread->own_id);
	usage.throttled_ms = process->throttled * (double)period;
	usage.flags = process->reader.table ? EVENT_WATCHED : 0;
	event_queue_add(&source->event_queue, usage);
}

static void quota_take(void *context, const struct cgroup_quota *quota)
{
	struct process *process = context;
	__typeof__(process->quotas[0]) *last = &process->quotas[process->quota_count];

	if (process->quota_count == MAX_QUOTAS)
		return;
	if (last->periods && quota->periods > last->periods && quota->throttled > last->throttled)
		process->throttled = MAX(process->throttled,
					 MIN((double)(quota->throttled - last->throttled) /
						     (double)(quota->periods - last->periods),
					     1));
	last->periods = quota->periods;
	last->throttled = quota->throttled;
	process->quota_count++;
}

static struct thread *process_find_unlisted(const struct process *process)
{
	struct thread *thread;

	table_for_each(&process->threads, thread)
		if (!thread->listed)
			return thread;
	return NULL;
}

static void process_sample(struct process *process)
{
	struct thread *thread;
	char directory[32];
	struct stat status;
	size_t alive = 0;

	process->quota_count = 0;
	process->throttled = 0;
	cgroup_list_quotas("", process->pid, quota_take, process);
	table_for_each(&process->threads, thread) {
		thread->listed = false;
		thread_sample(process, thread->task.id);
		alive += thread->listed;
	}
	/* Listing the directory is slow. It has two links, and one more for each thread. */
	snprintf(directory, sizeof(directory), "/proc/%d/task", process->pid);
	if (!alive || stat(directory, &status) || status.st_nlink != alive + 2)
		proc_list(directory, thread_sample, process);
	while ((thread = process_find_unlisted(process))) {
		table_remove(&process->threads, thread->task.id);
		if (table_get(&process->own_threads, thread->own_id) == thread)
			table_remove(&process->own_threads, thread->own_id);
		thread_free(process, thread);
	}
	process->sampled_at = process->source->now;
}

static void process_drain(struct process *process, bool last)
{
	struct wait_source *source = process->source;
	struct table_reader *reader = &process->reader;
	bool kept = table_reader_renew(reader, source->now);
	uint32_t first = reader->next;

	table_reader_drain(reader, last, record_take, process);
	source->base.patience =
		MIN(source->base.patience, source_patience(source->now - source->previous,
							   reader->next - first, WAIT_RECORDS / 4));
	if (reader->lost || !kept)
		event_queue_gap(&source->event_queue, DOMAIN_WAITS, source->previous, source->now,
				reader->lost);
	reader->lost = 0;
}

static void process_forget_threads(struct process *process)
{
	struct thread *thread;

	table_for_each(&process->threads, thread)
		thread_free(process, thread);
	table_release(&process->threads);
	table_release(&process->own_threads);
	process->sampled_at = 0;
}

/*
 * Finish a process that has exited. If it was killed during a wait, its slots still show that wait,
 * which is reported up to when it was last alive. That is the previous pass, or later if the
 * recorder slept long, since the exit would have ended that sleep.
 */
static void process_end(struct process *process)
{
	const struct wait_source *source = process->source;
	int64_t alive_at = MIN(MAX(source->previous, source->now - SOURCE_USUAL_PERIOD),
			       source->previous + SOURCE_LONGEST_PERIOD);
	struct thread *thread;
	struct wait_slot slot;

	if (process->reader.table) {
		process_drain(process, true);
		table_for_each(&process->threads, thread)
			if (thread->lasting.kind &&
			    table_reader_slot(&process->reader, thread->own_id, &slot) &&
			    slot.since <= process->sampled_at)
				thread_tell_lasting(process, thread, slot.since, alive_at);
	}
	table_reader_close(&process->reader);
	process_forget_threads(process);
	process->search_at = process->search_delay = 0;
}

static void process_search(struct process *process)
{
	struct wait_source *source = process->source;

	if (table_reader_open(&process->reader, process->pid)) {
		/*
		 * Only now do we learn that its threads have ids in another namespace, so list them
		 * again.
		 */
		if (process->reader.thread_offset)
			process_forget_threads(process);
		return;
	}
	process->search_delay =
		MIN(MAX(2 * process->search_delay, FIRST_SEARCH_DELAY), LONGEST_SEARCH_DELAY);
	process->search_at = source->now + process->search_delay;
}

static void process_read(struct process *process, bool samples, bool last)
{
	struct wait_source *source = process->source;
	bool has_region = memory_source_count(source->memory, process->pid);

	if (process->reader.table && !table_reader_is_alive(&process->reader))
		process_end(process);
	/* A table is made along with the first region. */
	if (!process->reader.table &&
	    (source->now >= process->search_at || (has_region && !process->sampled_at)))
		process_search(process);
	if (process->reader.table)
		process_drain(process, last);
	if ((samples || !process->sampled_at) &&
	    (process->reader.table || has_region || !source->launched))
		process_sample(process);
}

static struct process *source_find_unlisted(const struct wait_source *source)
{
	struct process *process;

	table_for_each(&source->processes, process)
		if (!process->listed)
			return process;
	return NULL;
}

static void source_follow_processes(struct wait_source *source)
{
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = source->lister.list(source->lister.context, pids);
	struct process *process;

	table_for_each(&source->processes, process)
		process->listed = false;
	for (size_t i = 0; i < count; i++) {
		process = table_get(&source->processes, pids[i]) ?:
				  event_queue_allocate(&source->event_queue, &source->processes,
						       pids[i], sizeof(*process));
		if (!process)
			continue;
		process->source = source;
		process->pid = pids[i];
		process->listed = true;
	}
	while ((process = source_find_unlisted(source))) {
		process_end(process);
		free(table_remove(&source->processes, process->pid));
	}
}

static int source_read(struct source *base, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct wait_source *source = container_of(base, struct wait_source, base);
	struct process *process;
	bool samples;

	source->now = clock_now();
	if (!source->started_at)
		source->started_at = source->previous = source->now;
	samples = last || source->now >= source->sample_at;
	if (samples)
		source->sample_at = source->now + SAMPLE_PERIOD - SAMPLE_SLACK;
	source_follow_processes(source);
	base->patience = SOURCE_PATIENT;
	table_for_each(&source->processes, process)
		process_read(process, samples, last);
	source->previous = source->now;
	return event_queue_flush(&source->event_queue, sink) ? error_no_memory(error) : 0;
}

static void source_close(struct source *base)
{
	struct wait_source *source = container_of(base, struct wait_source, base);
	struct process *process;

	table_for_each(&source->processes, process) {
		table_reader_close(&process->reader);
		process_forget_threads(process);
	}
	table_free_all(&source->processes);
	event_queue_release(&source->event_queue);
	free(source);
}

struct source *wait_source_new(struct process_lister lister, const struct memory_source *memory,
			       bool launched)
{
	struct wait_source *source = calloc(1, sizeof(*source));

	if (!source)
		return NULL;
	source->base = (struct source){ source_read, source_close, -1 };
	source->lister = lister;
	source->memory = memory;
	source->launched = launched;
	return &source->base;
}
