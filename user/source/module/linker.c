// SPDX-License-Identifier: MIT
#include "source/module/linker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/util.h"

/* A program that leaks frames loses its oldest claims. So do threads that are gone. */
#define MAX_THREAD_CLAIMS 256
#define MAX_CLAIMS 65536
/* A job keeps its stream until this many later ones have been submitted. */
#define MAX_JOBS 65536

/* An open frame, on the list of the thread that began it. */
struct claim {
	struct event begin;
	uint32_t round; /* the thread's, at the time */
	struct list_link of_thread;
	struct list_link of_all;
};

/* A thread, for as long as it has a claim. */
struct claimant {
	struct list claims; /* newest first */
	uint32_t count;
	uint32_t round; /* goes up with each submission */
};

struct job {
	uint64_t hash;
	int64_t key;
	uint32_t stream;
	uint16_t opening;
};

struct linker {
	const struct names *names;
	struct event_sink next;
	int status;

	struct table claims; /* by frame_hash() */
	struct table claimants; /* by thread */
	struct list by_age; /* newest first */
	int64_t blind_until; /* a program's begins and ends may be missing up to this time */

	struct table jobs; /* by job_hash() */
	struct job job_ring[MAX_JOBS];
	uint32_t next_job;

	size_t batch_count;
	struct event batch[512];
};

static uint64_t mix(uint64_t names, int64_t key)
{
	names *= 0x9e3779b97f4a7c15ULL;
	return (names ^ names >> 29) * 0xbf58476d1ce4e5b9ULL + (uint64_t)key;
}

static uint64_t frame_hash(const struct event *event)
{
	return mix((uint64_t)event->stage << 32 | event->stream, event->key);
}

static uint64_t job_hash(const struct event *event)
{
	return mix((uint64_t)event->opening << 32 | event->stream, event->key);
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

static void claim_remove(struct linker *linker, struct claim *claim)
{
	struct claimant *claimant;

	if (!claim)
		return;
	claimant = table_get(&linker->claimants, claim->begin.thread);
	list_remove(&claimant->claims, &claim->of_thread);
	list_remove(&linker->by_age, &claim->of_all);
	if (!--claimant->count)
		free(table_remove(&linker->claimants, claim->begin.thread));
	table_remove(&linker->claims, frame_hash(&claim->begin));
	free(claim);
}

static void claims_clear(struct linker *linker)
{
	while (linker->claims.count)
		claim_remove(linker, list_first(&linker->by_age, struct claim, of_all));
}

static struct claimant *claimant_get(struct linker *linker, uint32_t thread)
{
	struct claimant *claimant = table_get(&linker->claimants, thread);

	if (claimant)
		return claimant;
	claimant = calloc(1, sizeof(*claimant));
	if (!claimant || table_put(&linker->claimants, thread, claimant)) {
		free(claimant);
		return NULL;
	}
	return claimant;
}

static int claim_add(struct linker *linker, const struct event *begin)
{
	struct claim *claim = malloc(sizeof(*claim));
	struct claimant *claimant = claimant_get(linker, begin->thread);

	if (!claim || !claimant || table_put(&linker->claims, frame_hash(begin), claim)) {
		free(claim);
		return -ENOMEM;
	}
	claim->begin = *begin;
	claim->round = claimant->round;
	list_prepend(&claimant->claims, &claim->of_thread);
	list_prepend(&linker->by_age, &claim->of_all);
	if (++claimant->count > MAX_THREAD_CLAIMS)
		claim_remove(linker, list_last(&claimant->claims, struct claim, of_thread));
	else if (linker->claims.count > MAX_CLAIMS)
		claim_remove(linker, list_last(&linker->by_age, struct claim, of_all));
	return 0;
}

static void take_frame_event(struct linker *linker, const struct event *event)
{
	const struct stage_name *stage = &linker->names->stages[event->stage];

	claim_remove(linker, table_get(&linker->claims, frame_hash(event)));
	if (event->kind == EVENT_BEGIN && event->thread && event->time > linker->blind_until &&
	    stage->module && strcmp(stage->process, NAMES_QUEUE_PROCESS) != 0)
		linker->status = linker->status ?: claim_add(linker, event);
}

/* Queues may number their jobs alike, so on a shared stream the high bits keep them apart. */
static void job_add(struct linker *linker, const struct event *submission,
		    const struct event *frame)
{
	struct job *job = &linker->job_ring[linker->next_job++ % MAX_JOBS];

	if (table_get(&linker->jobs, job->hash) == job)
		table_remove(&linker->jobs, job->hash);
	*job = (struct job){ job_hash(submission), submission->key ^ submission->queue << 48,
			     frame->stream, frame->opening };
	linker->status = linker->status ?: table_put(&linker->jobs, job->hash, job);
}

static void pass_job_event(struct linker *linker, struct event event)
{
	const struct job *job = table_get(&linker->jobs, job_hash(&event));

	if (job) {
		event.key = job->key;
		event.stream = job->stream;
		event.opening = job->opening;
	}
	linker_pass(linker, event);
}

static void take_submission(struct linker *linker, const struct event *submission)
{
	struct claimant *claimant = table_get(&linker->claimants, submission->thread);
	const struct claim *newest = claimant ? list_first(&claimant->claims, struct claim,
							   of_thread) :
						NULL,
			   *claim;
	/* A reused number could be another job's by the time that a late batch names it. */
	bool moves = !(linker->names->stages[submission->stage].flags & STAGE_REUSED_KEYS);

	table_remove(&linker->jobs, job_hash(submission));
	if (!newest)
		return;
	for (claim = newest; claim && claim->round == newest->round;
	     claim = list_next(claim, of_thread)) {
		struct event link = claim->begin;

		if (link.stage != newest->begin.stage)
			continue;
		moves &= link.stream == newest->begin.stream;
		link.kind = EVENT_LINK_FROM;
		link.time = submission->time;
		link.flags = 0;
		link.queue = 0;
		linker_pass(linker, link);
	}
	claimant->round++;
	if (moves)
		job_add(linker, submission, &newest->begin);
	pass_job_event(linker, *submission);
}

static bool is_frame_event(const struct event *event)
{
	return event->kind <= EVENT_DROP || event->kind == EVENT_WITHDRAW ||
	       event->kind == EVENT_ABANDON;
}

static void linker_take(struct linker *linker, const struct event *event)
{
	if (event->kind == EVENT_LINK_TO) {
		take_submission(linker, event);
	} else if (!is_frame_event(event)) {
		if (event->kind == EVENT_GAP && event->domain != DOMAIN_MODULE &&
		    event->domain != DOMAIN_UNSEEN) {
			linker->blind_until = MAX(linker->blind_until, event->key);
			claims_clear(linker);
		}
		linker_pass(linker, *event);
	} else if (linker->names->stages[event->stage].domain == DOMAIN_MODULE) {
		pass_job_event(linker, *event);
	} else {
		take_frame_event(linker, event);
		linker_pass(linker, *event);
	}
}

int linker_write(void *context, const struct event *events, size_t count)
{
	struct linker *linker = context;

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
	linker->names = names;
	linker->next = next;
	linker->blind_until = INT64_MIN;
	return linker;
}

void linker_free(struct linker *linker)
{
	if (!linker)
		return;
	claims_clear(linker);
	table_free_all(&linker->claimants);
	table_release(&linker->claims);
	table_release(&linker->jobs);
	free(linker);
}
