// SPDX-License-Identifier: MIT
/*
 * The kernel silently skips a BPF program on an ordinary tracepoint if it interrupts another BPF
 * program, as a device's interrupt that signals a fence often does. A raw tracepoint is not
 * skipped, but gives only the fence's address. So we learn each fence's address when it is created.
 */
#include "interpret/fences.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define PIPELINE "fences"
#define VBLANK_PROCESS "VBLANK"
#define MAX_JOBS 65536
/*
 * The DRM scheduler makes two fences for a job, in neighbouring contexts: one is signaled when the
 * job starts, and one when it ends.
 */
#define SCHEDULER "drm_sched"
/* For every driver, the DRM core starts the timeline name of a display's out-fences with this. */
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

/* The fences of these drivers only wrap other fences, and are not jobs. */
static const char *const wrappers[] = { "dma_fence_array", "dma_fence_chain", "stub" };

void fences_init(struct fences *fences, struct event_queue *event_queue)
{
	*fences = (struct fences){ .event_queue = event_queue };
}

void fences_reset(struct fences *fences)
{
	table_free_all(&fences->making);
	table_free_all(&fences->by_fence);
	table_free_all(&fences->by_waiter);
	table_release(&fences->by_address);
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
			    const struct fence_record *record, const char *process)
{
	/* A wait is the symptom of a slow job, and must never be taken for the bottleneck. */
	uint32_t flags = STAGE_TRACKED | (table == &fences->by_waiter ? STAGE_ASYNC : 0);
	struct job *job;

	/* Nothing works while a picture waits for the display, so its ends report no work. */
	if (!strcmp(process, VBLANK_PROCESS))
		flags |= STAGE_ASYNC | STAGE_OWN_TIME;
	job_close(fences, table_get(table, id), EVENT_ABANDON, record->time);
	if (fences->by_fence.count + fences->by_waiter.count == MAX_JOBS)
		job_close(fences, list_first(&fences->jobs, struct job, link), EVENT_ABANDON,
			  record->time);
	job = event_queue_allocate(fences->event_queue, table, id, sizeof(*job));
	if (!job)
		return NULL;
	job->table = table;
	job->id = id;
	job->begin = (struct event){
		.key = (int64_t)fence_id(record->context, record->number),
		.stage = event_queue_stage(fences->event_queue, PIPELINE, record->driver, process,
					   flags),
		.stream = event_queue_stream(fences->event_queue, "%s", record->timeline),
		.kind = EVENT_BEGIN,
	};
	list_append(&fences->jobs, &job->link);
	return job;
}

static void take_init(struct fences *fences, const struct fence_record *record)
{
	bool scheduled = !strcmp(record->driver, SCHEDULER);
	struct job *start =
		table_get(&fences->by_fence, fence_id(record->context - 1, record->number));
	bool follows = scheduled && start && start->starts_next;
	const char *process = scheduled && !follows ? NAMES_QUEUE_PROCESS : "PROCESS";
	uint64_t *id = table_get(&fences->making, record->thread) ?:
			       event_queue_allocate(fences->event_queue, &fences->making,
						    record->thread, sizeof(*id));
	struct job *job;

	if (!id)
		return;
	*id = fence_id(record->context, record->number);
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (!strcmp(record->driver, wrappers[i]))
			return;
	if (!strncmp(record->timeline, DISPLAY_TIMELINE, strlen(DISPLAY_TIMELINE)))
		process = VBLANK_PROCESS;
	job = job_open(fences, &fences->by_fence, *id, record, process);
	if (job && !follows) {
		job->starts_next = scheduled;
		job_begin(fences, job, record->time);
	}
}

static void take_address(struct fences *fences, const struct fence_record *record)
{
	uint64_t *id = table_remove(&fences->making, record->thread);
	struct job *job;

	/*
	 * An interrupt created a fence between the two records of another. So a fence's names are
	 * missing, or have been given to the wrong address.
	 */
	if (!id) {
		event_queue_lose(fences->event_queue, DOMAIN_BPF, GAP_UNREADABLE, record->time,
				 record->time, 1);
		fences_reset(fences);
		return;
	}
	job_close(fences, table_get(&fences->by_address, record->address), EVENT_ABANDON,
		  record->time);
	job = table_get(&fences->by_fence, *id);
	free(id);
	if (!job || job->address)
		return;
	job->address = record->address;
	if (table_put(&fences->by_address, job->address, job))
		fences->event_queue->error = -ENOMEM;
}

static void take_signal(struct fences *fences, const struct fence_record *record)
{
	struct job *job = table_get(&fences->by_address, record->address), *next = NULL;
	bool readable, failed;

	if (!job)
		return;
	readable = job->id == fence_id(record->fence.context, record->fence.number);
	fences->unread_errors |= !readable;
	failed = readable && record->fence.error < 0;
	if (job->starts_next && !failed)
		next = table_get(&fences->by_fence, job->id + fence_id(1, 0));
	if (next && !next->begun)
		job_begin(fences, next, record->time);
	job_close(fences, job, failed ? EVENT_DROP : EVENT_END, record->time);
}

static void take_wait(struct fences *fences, const struct fence_record *record)
{
	struct job *wait;

	if (!table_get(&fences->by_fence, fence_id(record->context, record->number)))
		return;
	wait = job_open(fences, &fences->by_waiter, record->thread, record, "WAIT");
	if (wait)
		job_begin(fences, wait, record->time);
}

void fences_take(struct fences *fences, const struct fence_record *record)
{
	switch (record->step) {
	case FENCE_INIT:
		take_init(fences, record);
		break;
	case FENCE_PLACED:
		take_address(fences, record);
		break;
	case FENCE_SIGNALED:
		take_signal(fences, record);
		break;
	case FENCE_DESTROY:
		job_close(fences, table_get(&fences->by_address, record->address), EVENT_DROP,
			  record->time);
		break;
	case FENCE_WAIT_START:
		take_wait(fences, record);
		break;
	case FENCE_WAIT_END:
		job_close(fences, table_get(&fences->by_waiter, record->thread), EVENT_END,
			  record->time);
	}
}
