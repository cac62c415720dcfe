// SPDX-License-Identifier: MIT
#include "interpret/probe/jobs.h"

#include <stdlib.h>

/*
 * The range of a 64-bit kernel's addresses. Small negative numbers are error codes, and are not
 * hidden.
 */
#define LOWEST_ADDRESS (-(1LL << 60))
#define HIGHEST_ADDRESS (-(1LL << 20))
#define KEY_BITS 40
#define STREAM_BITS 30
/* A task that dies inside the function never leaves the table. */
#define MAX_TASKS 65536

struct task {
	uint32_t depth; /* how many calls it is in */
	bool may_be_out; /* the innermost may have returned unseen */
};

void jobs_init(struct jobs *jobs, const struct probe_spec *spec, struct event_queue *event_queue,
	       uint64_t secret)
{
	*jobs = (struct jobs){ .event_queue = event_queue,
			       .secret = secret,
			       .made = { .names = event_queue->names } };
	calls_init(&jobs->calls, spec, &jobs->made);
}

void jobs_release(struct jobs *jobs)
{
	calls_release(&jobs->calls);
	table_free_all(&jobs->tasks);
	event_queue_release(&jobs->made);
}

/*
 * Emit @event, with a link to the submitting thread before a begin. A function runs on its thread,
 * but a job between two points runs on the device, so its events have no thread.
 */
static void jobs_pass(struct jobs *jobs, struct event event)
{
	struct event link = event;

	link.kind = EVENT_LINK_TO;
	link.flags = jobs->calls.spec->points[0].stream.source ? EVENT_KEEPS_STREAM : 0;
	if (event.kind == EVENT_BEGIN && event.thread)
		event_queue_add(jobs->event_queue, link);
	if (jobs->calls.spec->point_count == 2)
		event.thread = 0;
	event_queue_add(jobs->event_queue, event);
}

static void jobs_pass_all(struct jobs *jobs)
{
	event_queue_check(jobs->event_queue, jobs->made.error);
	for (size_t i = 0; i < jobs->made.count; i++)
		jobs_pass(jobs, jobs->made.events[i]);
	jobs->made.count = 0;
}

void jobs_advance(struct jobs *jobs, int64_t now)
{
	order_advance(&jobs->calls.order, now);
	jobs_pass_all(jobs);
}

void jobs_finish(struct jobs *jobs, int64_t now)
{
	calls_abandon_blind(&jobs->calls, now);
	jobs_advance(jobs, INT64_MAX);
}

void jobs_forget(struct jobs *jobs, int64_t now)
{
	struct calls before;

	jobs_advance(jobs, INT64_MAX);
	before = jobs->calls;
	calls_release(&jobs->calls);
	table_free_all(&jobs->tasks);
	jobs->open = 0;
	calls_init(&jobs->calls, before.spec, &jobs->made);
	jobs->calls.next_key = before.next_key;
	jobs->calls.unread = before.unread;
	jobs->calls.order.doubtful = before.order.doubtful;
	order_note_unseen(&jobs->calls.order, now);
}

/*
 * If *@value is a kernel address, replace it with a keyed hash of @bits bits, since an address in a
 * trace would reveal where the kernel lies. Equal addresses get equal numbers, but too few bits are
 * kept to reverse the hash.
 */
static bool address_hide(const struct jobs *jobs, __s64 *value, unsigned int bits)
{
	uint64_t word = *value;

	if (*value < LOWEST_ADDRESS || *value > HIGHEST_ADDRESS)
		return false;
	for (int round = 0; round < 3; round++) {
		word = (word ^ jobs->secret) * 0xbf58476d1ce4e5b9ULL;
		word ^= word >> 31;
	}
	*value = (__s64)(word >> (64 - bits));
	return true;
}

/*
 * Replace the hit's @stack with a number made of its task and its depth of calls. On some
 * architectures, a return probe's stack pointer does not match the entry's. But a task's calls
 * nest, including those of its interrupts, so the depth does match. Returns false for a return
 * whose entry came before the recording.
 */
static bool jobs_place(struct jobs *jobs, struct probe_hit *hit, bool *blind)
{
	bool enters = hit->role == PROBE_ENTRY;
	uint64_t id = hit->stack;
	struct task *task = table_get(&jobs->tasks, id);

	if (!task && enters && jobs->tasks.count == MAX_TASKS) {
		event_queue_lose(jobs->event_queue, DOMAIN_BPF, GAP_LIMIT, hit->time, hit->time, 0);
		jobs_forget(jobs, hit->time);
	}
	if (!task && enters)
		task = event_queue_allocate(jobs->event_queue, &jobs->tasks, id, sizeof(*task));
	if (!task)
		return false;
	/* A new call takes the place of one that may have returned, which is then not timed. */
	if (enters && !task->may_be_out) {
		task->depth++;
		jobs->open++;
	}
	*blind = task->may_be_out = enters && jobs->most_returns && jobs->open > jobs->most_returns;
	hit->stack = id << 32 | (UINT32_MAX - task->depth);
	if (enters)
		return true;
	jobs->open--;
	if (!--task->depth)
		free(table_remove(&jobs->tasks, id));
	return true;
}

void jobs_take(struct jobs *jobs, struct probe_hit hit)
{
	const struct probe_point *point = &jobs->calls.spec->points[hit.role == PROBE_END];
	bool blind = false;

	if (jobs->calls.spec->point_count == 1 && !jobs_place(jobs, &hit, &blind))
		return;
	hit.flags |= probe_value_is_untyped(&point->frame) ? PROBE_FRAME_UNTYPED : 0;
	hit.flags |= probe_value_is_untyped(&point->stream) ? PROBE_STREAM_UNTYPED : 0;
	/* A job's address is reused for later jobs. */
	if (address_hide(jobs, &hit.frame, KEY_BITS))
		event_queue_flag(jobs->event_queue, jobs->calls.stage, STAGE_REUSED_KEYS);
	address_hide(jobs, &hit.stream, STREAM_BITS);
	/*
	 * Without a key, an end prefers a begin on its own thread. Interrupts all have thread zero,
	 * which must not count as the same thread.
	 */
	if (hit.role == PROBE_END && !hit.thread && !point->frame.source &&
	    point->stream.source != VALUE_THREAD)
		hit.thread = UINT32_MAX;
	calls_take(&jobs->calls, &hit, blind);
	jobs_pass_all(jobs);
}
