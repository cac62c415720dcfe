// SPDX-License-Identifier: MIT
/*
 * The kernel silently skips a program on a tracepoint's fields when it interrupts another program,
 * as a device's signal often does. A raw tracepoint is not skipped, but has only the address.
 */
#include "interpret/fences.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define PIPELINE "fences"
#define VBLANK_PROCESS "VBLANK"
#define MAX_JOBS 65536
/* It makes two fences for a job, in neighbouring contexts: one for its start, one for its end. */
#define SCHEDULER "drm_sched"
/* How the DRM core, for every driver, begins the timeline of a display's out-fences. */
#define DISPLAY_TIMELINE "CRTC:"

/* A fence that has not been signaled, or a thread's wait for one. */
struct job {
	struct list_link link;
	struct table *table;
	uint64_t id, address;
	struct event begin;
	bool begun;
	bool starts_next; /* the first of the scheduler's two */
};

/* These only stand for other fences. */
static const char *const wrappers[] = { "dma_fence_array", "dma_fence_chain", "stub" };

void fences_init(struct fences *fences, struct event_queue *event_queue)
{
	*fences = (struct fences){ .event_queue = event_queue };
}

void fences_reset(struct fences *fences)
{
	struct job *job;
	uint64_t *id;

	table_for_each(&fences->making, id)
		free(id);
	table_for_each(&fences->by_fence, job)
		free(job);
	table_for_each(&fences->by_waiter, job)
		free(job);
	table_release(&fences->by_fence);
	table_release(&fences->by_waiter);
	table_release(&fences->by_address);
	table_release(&fences->making);
	fences->jobs = (struct list){ 0 };
}

static uint64_t fence_id(uint32_t context, uint32_t number)
{
	return (uint64_t)context << 32 | number;
}

static void job_begin(struct fences *fences, struct job *job, int64_t time)
{
	job->begun = true;
	job->begin.time = time;
	event_queue_add(fences->event_queue, job->begin);
}

static void job_close(struct fences *fences, struct job *job, uint8_t kind, int64_t time)
{
	struct event end;

	if (!job)
		return;
	end = job->begin;
	end.kind = kind;
	end.time = time;
	if (job->begun)
		event_queue_add(fences->event_queue, end);
	list_remove(&fences->jobs, &job->link);
	table_remove(&fences->by_address, job->address);
	free(table_remove(job->table, job->id));
}

static struct job *job_open(struct fences *fences, struct table *table, uint64_t id,
			    const struct fence_sighting *seen, const char *process)
{
	/* A wait is the symptom of a slow job, and must never be taken for the bottleneck. */
	uint32_t flags = STAGE_TRACKED | (table == &fences->by_waiter ? STAGE_ASYNC : 0);
	struct job *job;

	/* Nothing works while a picture waits for the display, so its ends report no work. */
	if (!strcmp(process, VBLANK_PROCESS))
		flags |= STAGE_ASYNC | STAGE_OWN_TIME;
	job_close(fences, table_get(table, id), EVENT_ABANDON, seen->time);
	if (fences->by_fence.count + fences->by_waiter.count == MAX_JOBS)
		job_close(fences, list_first(&fences->jobs, struct job, link), EVENT_ABANDON,
			  seen->time);
	job = event_queue_allocate(fences->event_queue, table, id, sizeof(*job));
	if (!job)
		return NULL;
	job->table = table;
	job->id = id;
	job->begin = (struct event){
		.key = (int64_t)fence_id(seen->context, seen->number),
		.stage = event_queue_stage(fences->event_queue, PIPELINE, seen->driver, process,
					   flags),
		.stream = event_queue_stream(fences->event_queue, "%s", seen->timeline),
		.kind = EVENT_BEGIN,
	};
	list_append(&fences->jobs, &job->link);
	return job;
}

static void take_init(struct fences *fences, const struct fence_sighting *seen)
{
	bool scheduled = !strcmp(seen->driver, SCHEDULER);
	struct job *start = table_get(&fences->by_fence, fence_id(seen->context - 1, seen->number));
	bool follows = scheduled && start && start->starts_next;
	const char *process = scheduled && !follows ? NAMES_QUEUE_PROCESS : "PROCESS";
	uint64_t *id = table_get(&fences->making, seen->thread) ?:
			       event_queue_allocate(fences->event_queue, &fences->making,
						    seen->thread, sizeof(*id));
	struct job *job;

	if (!id)
		return;
	*id = fence_id(seen->context, seen->number);
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (!strcmp(seen->driver, wrappers[i]))
			return;
	if (!strncmp(seen->timeline, DISPLAY_TIMELINE, strlen(DISPLAY_TIMELINE)))
		process = VBLANK_PROCESS;
	job = job_open(fences, &fences->by_fence, *id, seen, process);
	if (job && !follows) {
		job->starts_next = scheduled;
		job_begin(fences, job, seen->time);
	}
}

static void take_address(struct fences *fences, const struct fence_sighting *seen)
{
	uint64_t *id = table_remove(&fences->making, seen->thread);
	struct job *job;

	/* An interrupt made a fence, so a name is missing, or has gone to the wrong address. */
	if (!id) {
		event_queue_lose(fences->event_queue, DOMAIN_BPF, GAP_UNREADABLE, seen->time,
				 seen->time, 1);
		fences_reset(fences);
		return;
	}
	job_close(fences, table_get(&fences->by_address, seen->address), EVENT_ABANDON, seen->time);
	job = table_get(&fences->by_fence, *id);
	free(id);
	if (!job || job->address)
		return;
	job->address = seen->address;
	if (table_put(&fences->by_address, job->address, job))
		fences->event_queue->error = -ENOMEM;
}

static void take_signal(struct fences *fences, const struct fence_sighting *seen)
{
	struct job *job = table_get(&fences->by_address, seen->address), *next = NULL;
	bool readable, failed;

	if (!job)
		return;
	readable = job->id == fence_id(seen->fence.context, seen->fence.number);
	fences->unread_errors |= !readable;
	failed = readable && seen->fence.error < 0;
	if (job->starts_next && !failed)
		next = table_get(&fences->by_fence, job->id + fence_id(1, 0));
	if (next && !next->begun)
		job_begin(fences, next, seen->time);
	job_close(fences, job, failed ? EVENT_DROP : EVENT_END, seen->time);
}

static void take_wait(struct fences *fences, const struct fence_sighting *seen)
{
	struct job *wait;

	if (!table_get(&fences->by_fence, fence_id(seen->context, seen->number)))
		return;
	wait = job_open(fences, &fences->by_waiter, seen->thread, seen, "WAIT");
	if (wait)
		job_begin(fences, wait, seen->time);
}

void fences_take(struct fences *fences, const struct fence_sighting *seen)
{
	switch (seen->step) {
	case FENCE_INIT:
		take_init(fences, seen);
		break;
	case FENCE_PLACED:
		take_address(fences, seen);
		break;
	case FENCE_SIGNALED:
		take_signal(fences, seen);
		break;
	case FENCE_DESTROY:
		job_close(fences, table_get(&fences->by_address, seen->address), EVENT_DROP,
			  seen->time);
		break;
	case FENCE_WAIT_START:
		take_wait(fences, seen);
		break;
	case FENCE_WAIT_END:
		job_close(fences, table_get(&fences->by_waiter, seen->thread), EVENT_END,
			  seen->time);
	}
}
