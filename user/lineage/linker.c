// SPDX-License-Identifier: MIT
#include "lineage/linker.h"

#include <errno.h>
#include <stdlib.h>

#include "lineage/pairing.h"
#include "lineage/threads.h"

/* A job keeps its stream until this many later ones have been submitted. */
#define MAX_JOBS 65536
/* No device has more jobs than this in flight. */
#define RUNNING_JOBS 4096
/* The linker has no use for frames that were taken for dropped, so it keeps as few as possible. */
#define MISSING_FRAMES 1

struct job {
	uint64_t hash;
	int64_t key;
	uint32_t stream;
	uint16_t opening;
	uint32_t stage; /* that it was submitted to */
};

struct linker {
	struct event_sink next;
	int status;

	struct lineage lineage; /* of the program's frames, and without a history */
	struct table threads;

	struct table jobs; /* by job_hash() */
	struct job job_ring[MAX_JOBS];
	uint32_t next_job;

	size_t batch_count;
	struct event batch[512];
};

static const struct vertex *vertex_of(const struct linker *linker, const struct event *event)
{
	return linker->lineage.graph.vertices[event->stage];
}

static uint64_t job_hash(const struct linker *linker, const struct event *event)
{
	uint64_t names = (uint64_t)vertex_of(linker, event)->pipeline << 40 |
			 (uint64_t)event->opening << 24 | event->stream;

	names *= 0x9e3779b97f4a7c15ULL;
	return (names ^ names >> 29) * 0xbf58476d1ce4e5b9ULL + (uint64_t)event->key;
}

static void linker_flush(struct linker *linker)
{
	if (linker->batch_count && !linker->status)
		linker->status = linker->next.write(linker->next.context, linker->batch,
						    linker->batch_count);
	linker->batch_count = 0;
}

static void linker_pass(struct linker *linker, struct event event)
{
	linker->batch[linker->batch_count++] = event;
	if (linker->batch_count == ARRAY_SIZE(linker->batch))
		linker_flush(linker);
}

/*
 * Move a job to the stream of @frame. Two device queues may give their jobs the same numbers, so
 * the queue goes into the high bits of the key.
 */
static void job_add(struct linker *linker, const struct event *submission,
		    const struct frame *frame)
{
	struct job *job = &linker->job_ring[linker->next_job++ % MAX_JOBS];

	if (table_get(&linker->jobs, job->hash) == job)
		table_remove(&linker->jobs, job->hash);
	*job = (struct job){ job_hash(linker, submission),
			     submission->key ^ submission->queue << 48, frame->list->site->stream,
			     frame->opening, submission->stage };
	linker->status = linker->status ?: table_put(&linker->jobs, job->hash, job);
}

/* @event, in the stream of its frame if it is about a job that has moved. */
static struct event job_move(const struct linker *linker, struct event event)
{
	const struct job *job = table_get(&linker->jobs, job_hash(linker, &event));

	if (job) {
		event.key = job->key;
		event.stream = job->stream;
		event.opening = job->opening;
	}
	return event;
}

static void take_submission(struct linker *linker, const struct event *submission)
{
	const struct lineage *lineage = &linker->lineage;
	struct thread_frames *thread = threads_find(&linker->threads, lineage, submission->thread);
	/*
	 * A job with a reused key does not move, since the key could belong to another job by the
	 * time that a late event names it.
	 */
	bool moves = !(vertex_of(linker, submission)->flags & STAGE_REUSED_KEYS) &&
		     !(submission->flags & EVENT_KEEPS_STREAM);
	const struct job *known = table_get(&linker->jobs, job_hash(linker, submission));
	const struct frame *newest;
	struct event link;

	/*
	 * A known job is only being handed on to its next stage by a probed driver, often on the
	 * driver's own thread. That is not a new submission.
	 */
	if (known && known->stage != submission->stage)
		return;
	table_remove(&linker->jobs, job_hash(linker, submission));
	if (!thread)
		return;
	newest = thread_frame(lineage, thread, thread->count - 1);
	for (size_t i = thread->count;
	     i-- && thread->refs[i].round == thread->refs[thread->count - 1].round;) {
		const struct frame *frame = thread_frame(lineage, thread, i);

		if (!frame || frame->list->site->stage != newest->list->site->stage)
			continue;
		moves &= frame->list == newest->list;
		linker_pass(linker, (struct event){ .time = submission->time,
						    .key = frame->key,
						    .stage = frame->list->site->stage,
						    .stream = frame->list->site->stream,
						    .thread = frame->thread,
						    .opening = frame->opening,
						    .kind = EVENT_LINK_FROM });
	}
	thread->round++;
	if (moves)
		job_add(linker, submission, newest);
	link = job_move(linker, *submission);
	link.flags = 0;
	linker_pass(linker, link);
}

/* Queues, whole pipelines and devices run no code of the program's, and so submit nothing. */
static bool may_submit(const struct linker *linker, const struct event *event)
{
	const struct vertex *vertex = vertex_of(linker, event);

	return linker->lineage.names->stages[event->stage].module && !vertex->is_queue &&
	       vertex->domain != DOMAIN_MODULE;
}

static int frame_take(struct linker *linker, const struct event *event)
{
	struct lineage *lineage = &linker->lineage;
	const struct frame *frame;
	struct site *site;
	int64_t ready;
	int err;

	if (event->kind != EVENT_BEGIN || !event->thread)
		return lineage_take(lineage, event);
	err = site_find(lineage, event, &site);
	if (err)
		return err;
	frame = pairing_begin(lineage, site, event, &ready);
	return frame ? threads_note(&linker->threads, lineage, frame) : -ENOMEM;
}

static void linker_take(struct linker *linker, const struct event *event)
{
	struct event moved;
	int err = 0;

	if (event->kind == EVENT_LINK_TO) {
		take_submission(linker, event);
		return;
	}
	/*
	 * A call of a probed kernel function is a job, and may itself submit jobs. Those must be
	 * linked to the stream and key that it has after the move.
	 */
	moved = event_is_about_visit(event) ? job_move(linker, *event) : *event;
	if (!event_is_about_visit(event))
		err = lineage_take(&linker->lineage, event);
	else if (may_submit(linker, event))
		err = frame_take(linker, &moved);
	/* Past the limit of sites, jobs go unlinked, but the recording goes on. */
	linker->status = linker->status ?: err == -E2BIG ? 0 : err;
	linker_pass(linker, moved);
}

int linker_write(void *context, const struct event *events, size_t count)
{
	struct linker *linker = context;

	linker->status = linker->status ?: lineage_follow_names(&linker->lineage);
	for (size_t i = 0; i < count && !linker->status; i++)
		linker_take(linker, &events[i]);
	linker_flush(linker);
	return linker->status;
}

struct linker *linker_new(const struct names *names, struct event_sink next)
{
	struct linker *linker = calloc(1, sizeof(*linker));

	if (!linker)
		return NULL;
	linker->next = next;
	lineage_init(&linker->lineage, names, WINDOW_ALL, 0,
		     (struct lineage_owner){ .site_size = sizeof(struct site) });
	linker->lineage.missing_limit = MISSING_FRAMES;
	return linker;
}

void linker_free(struct linker *linker)
{
	if (!linker)
		return;
	threads_release(&linker->threads);
	lineage_release(&linker->lineage);
	table_release(&linker->jobs);
	free(linker);
}

void linker_mark_streams(const struct linker *linker, struct stream_set *used)
{
	for (uint32_t i = 1; i <= RUNNING_JOBS; i++)
		stream_set_add(used, linker->job_ring[(linker->next_job - i) % MAX_JOBS].stream);
}
