// SPDX-License-Identifier: MIT
#include "lineage/workers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 16384
#define MAX_LIBRARIES 16384
#define MAX_SEEN 65536
#define MAX_CALLERS 16
#define MOST_DELAY 100

struct thread {
	bool has_frames, has_wakers;
	int64_t seen_at;
	struct worker_job job;
	double delay; /* its latest wait for a CPU, for each ns that it ran */
};

/* The stages of one process that have called one library. */
struct library {
	uint32_t stages[MAX_CALLERS];
	size_t count; /* past MAX_CALLERS, they are too many to choose from */
};

/*
 * No event reports a thread's exit. So when the table is full, the threads that were seen longest
 * ago are forgotten, which is about half of them.
 */
static void threads_make_room(struct table *threads)
{
	struct table kept = { 0 };
	struct thread *thread;
	double mean = 0;

	table_for_each(threads, thread)
		mean += (double)thread->seen_at / (double)threads->count;
	for (const struct table_slot *slot = threads->slots;
	     slot < threads->slots + threads->capacity; slot++) {
		thread = slot->value;
		if (thread &&
		    ((double)thread->seen_at <= mean || kept.count >= MAX_THREADS / 4 * 3 ||
		     table_put(&kept, slot->key, thread)))
			free(thread);
	}
	table_release(threads);
	*threads = kept;
}

static struct thread *thread_get(struct workers *workers, uint32_t id, int64_t time)
{
	struct thread *thread = table_get(&workers->threads, id);

	if (!thread) {
		if (workers->threads.count == MAX_THREADS)
			threads_make_room(&workers->threads);
		thread = calloc(1, sizeof(*thread));
		if (!thread || table_put(&workers->threads, id, thread)) {
			free(thread);
			return NULL;
		}
	}
	thread->seen_at = time;
	return thread;
}

int workers_note_frames(struct workers *workers, uint32_t id, int64_t time)
{
	struct thread *thread = thread_get(workers, id, time);

	if (!thread)
		return -ENOMEM;
	thread->has_frames = true;
	return 0;
}

bool workers_has_frames(const struct workers *workers, uint32_t id)
{
	const struct thread *thread = table_get(&workers->threads, id);

	return thread && thread->has_frames;
}

void workers_note_usage(struct workers *workers, const struct event *usage)
{
	struct thread *thread = thread_get(workers, usage->thread, usage->time);

	if (thread && usage->cpu)
		thread->delay = MIN((double)usage->cpu_wait / (double)usage->cpu, MOST_DELAY);
}

int64_t workers_stretch(const struct workers *workers, uint32_t id, int64_t length)
{
	const struct thread *thread = table_get(&workers->threads, id);

	return thread ? (int64_t)((double)length * (1 + thread->delay)) : length;
}

int workers_note_notice(struct workers *workers, const struct event *notice)
{
	const struct thread *waker = table_get(&workers->threads, notice->thread);
	bool is_new = notice->reason == WAIT_EXIT;
	struct worker_job job = { 0 };
	struct thread *thread;

	if (notice->flags & EVENT_PLACED)
		job = (struct worker_job){ notice->thread, notice->stage, INT64_MAX };
	else if (waker && waker->has_frames)
		job = (struct worker_job){ notice->thread, JOB_NO_STAGE, INT64_MAX };
	else if (waker)
		job = waker->job;
	if (is_new)
		job.started = MIN(job.started, notice->time);
	thread = thread_get(workers, notice->key, notice->time);
	if (!thread)
		return -ENOMEM;
	if (notice->reason == WAIT_CONDITION && (thread->has_wakers || !job.owner))
		return 0;
	thread->has_wakers = !is_new && (thread->has_wakers ||
					 (notice->reason == WAIT_UNKNOWN && notice->thread));
	/* A new thread may have the id of one that has ended. */
	thread->has_frames &= !is_new;
	thread->job = job;
	return 0;
}

/* The program itself is in every stage's stacks, and so tells nothing. */
static bool is_library(const struct function_name *function)
{
	return function->file && !function->line && strstr(basename(function->file), ".so");
}

static uint64_t library_key(const struct event *sample, const struct function_name *function)
{
	return hash_text(sample->key, function->file);
}

static int library_add_caller(struct workers *workers, uint64_t key, uint32_t stage)
{
	struct library *library = table_get_or_add(&workers->libraries, key, sizeof(*library));

	if (!library)
		return -ENOMEM;
	for (size_t i = 0; i < MIN(library->count, MAX_CALLERS); i++)
		if (library->stages[i] == stage)
			return 0;
	if (library->count < MAX_CALLERS)
		library->stages[library->count] = stage;
	library->count += library->count <= MAX_CALLERS;
	return 0;
}

/* The outermost function that is not the system's, or NULL. *@is_whole says that it is truly so. */
static const struct function_name *stack_root(const struct stacks *stacks, uint32_t stack,
					      bool *is_whole)
{
	const struct function_name *root = NULL, *function = NULL;

	for (uint32_t id = stack; id; id = stacks_at(stacks, id)->caller) {
		function = stacks_innermost(stacks, id);
		root = function_is_of_system(function) ? root : function;
	}
	*is_whole = function && !function_is(function, FUNCTION_NOT_UNWOUND);
	return root;
}

/*
 * The library that runs the stage's thread, as that of a GStreamer queue does, is no evidence: it
 * calls the stage, and its other threads run other stages.
 */
int workers_note_sample(struct workers *workers, const struct names *names,
			const struct event *sample, uint32_t stage)
{
	uint64_t key = hash_mix(hash_mix(sample->key, stage), sample->stack);
	const struct function_name *root;
	bool is_whole;
	int err = 0;

	if (table_get(&workers->seen, key))
		return 0;
	if (workers->libraries.count >= MAX_LIBRARIES)
		table_free_all(&workers->libraries);
	if (workers->seen.count >= MAX_SEEN || !workers->libraries.count)
		table_release(&workers->seen);
	root = stack_root(&names->stacks, sample->stack, &is_whole);
	for (uint32_t id = sample->stack; id && !err; id = stacks_at(&names->stacks, id)->caller) {
		const struct function_name *function = stacks_innermost(&names->stacks, id);

		if (is_library(function) && !function_is_of_system(function) &&
		    (!is_whole || strcmp(function->file, root->file) != 0))
			err = library_add_caller(workers, library_key(sample, function), stage);
	}
	return err ?: table_put(&workers->seen, key, workers);
}

static bool stage_has_frame(const struct lineage *lineage, uint32_t stage)
{
	for (const struct site *site = lineage->graph.vertices[stage]->sites; site;
	     site = site->next_of_stage)
		if (site->open.count)
			return true;
	return false;
}

static uint32_t stage_by_library(const struct workers *workers, const struct lineage *lineage,
				 const struct event *sample)
{
	const struct function_name *first =
		stack_root(&lineage->names->stacks, sample->stack, &(bool){ false });
	const struct library *library;
	uint32_t stage = JOB_NO_STAGE;

	library = first && is_library(first) ?
			  table_get(&workers->libraries, library_key(sample, first)) :
			  NULL;
	if (!library || library->count > MAX_CALLERS)
		return JOB_NO_STAGE;
	for (size_t i = 0; i < library->count; i++) {
		if (library->count > 1 && !stage_has_frame(lineage, library->stages[i]))
			continue;
		if (stage != JOB_NO_STAGE)
			return JOB_NO_STAGE;
		stage = library->stages[i];
	}
	return stage;
}

bool sample_may_be_idle(const struct event *sample)
{
	return sample->flags & EVENT_OFF_CPU && sample->reason != WAIT_SLEEP &&
	       sample->reason != WAIT_DEVICE && sample->reason != WAIT_FILE &&
	       sample->reason != WAIT_GIL;
}

bool workers_find_job(const struct workers *workers, const struct lineage *lineage,
		      const struct event *sample, struct worker_job *job)
{
	const struct thread *thread = table_get(&workers->threads, sample->thread);
	bool was_woken = thread && thread->job.owner && thread->job.started == INT64_MAX;
	uint32_t stage;

	if (!(sample->flags & EVENT_WORKER) || (thread && thread->has_frames))
		return false;
	*job = thread ? thread->job : (struct worker_job){ 0 };
	if (sample->flags & EVENT_OFF_CPU)
		return job->owner && !sample_may_be_idle(sample);
	if (was_woken && (job->stage == JOB_NO_STAGE || stage_has_frame(lineage, job->stage)))
		return true;
	/* A pool that spins goes from one stage's work to the next without being woken. */
	stage = stage_by_library(workers, lineage, sample);
	if (stage == JOB_NO_STAGE || (was_woken && !stage_has_frame(lineage, stage)))
		return job->owner;
	*job = (struct worker_job){ 0, stage, INT64_MAX };
	return true;
}

void workers_release(struct workers *workers)
{
	table_free_all(&workers->threads);
	table_free_all(&workers->libraries);
	table_release(&workers->seen);
}
