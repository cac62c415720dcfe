// SPDX-License-Identifier: MIT
#include "lineage/threads.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "lineage/pairing.h"

/* A program that leaks frames loses its oldest claims. So do threads that are gone. */
#define MAX_CLAIMS 512
#define MAX_THREADS 4096

const struct frame *thread_frame(const struct lineage *lineage, const struct thread_frames *thread,
				 size_t index)
{
	const struct claim *claim = &thread->claims[index];
	const struct frame *frame = &lineage->frames.pool[claim->frame];

	return frame->list && frame->begin == claim->begin && frame->thread == thread->thread &&
			       !frame_is_missing(frame) && !frame_crossed_gap(lineage, frame) ?
		       frame :
		       NULL;
}

struct thread_frames *threads_find(const struct table *threads, const struct lineage *lineage,
				   uint32_t id)
{
	struct thread_frames *thread = table_get(threads, id);

	while (thread && thread->count && !thread_frame(lineage, thread, thread->count - 1))
		thread->count--;
	return thread && thread->count ? thread : NULL;
}

static void thread_make_room(const struct lineage *lineage, struct thread_frames *thread)
{
	size_t first = thread->count, open = 0, kept = 0;

	while (first && open < MAX_CLAIMS / 2)
		open += !!thread_frame(lineage, thread, --first);
	for (size_t i = first; i < thread->count; i++)
		if (thread_frame(lineage, thread, i))
			thread->claims[kept++] = thread->claims[i];
	thread->count = kept;
}

/* Keep the threads that are on a frame, up to half the limit. */
static int threads_make_room(struct table *threads, const struct lineage *lineage)
{
	struct thread_frames *thread;
	struct table kept = { 0 };
	int err = 0;

	table_for_each(threads, thread) {
		thread_make_room(lineage, thread);
		if (thread->count && kept.count < MAX_THREADS / 2 && !err) {
			err = table_put(&kept, thread->thread, thread);
			if (!err)
				continue;
		}
		free(thread->claims);
		free(thread);
	}
	table_release(threads);
	*threads = kept;
	return err;
}

static struct thread_frames *thread_add(struct table *threads, const struct lineage *lineage,
					uint32_t id)
{
	struct thread_frames *thread;

	if (threads->count == MAX_THREADS && threads_make_room(threads, lineage))
		return NULL;
	thread = calloc(1, sizeof(*thread));
	if (!thread || table_put(threads, id, thread)) {
		free(thread);
		return NULL;
	}
	thread->thread = id;
	return thread;
}

int threads_note(struct table *threads, const struct lineage *lineage, const struct frame *frame)
{
	struct thread_frames *thread =
		table_get(threads, frame->thread) ?: thread_add(threads, lineage, frame->thread);
	struct claim claim = { frame->begin, frame - lineage->frames.pool, 0 };

	if (!thread)
		return -ENOMEM;
	/* On a slow clock, an earlier frame in the same place may have had the same begin. */
	while (thread->count && (thread->claims[thread->count - 1].frame == claim.frame ||
				 !thread_frame(lineage, thread, thread->count - 1)))
		thread->count--;
	if (thread->count == MAX_CLAIMS)
		thread_make_room(lineage, thread);
	if (array_reserve(thread->claims, thread->capacity, thread->count + 1))
		return -ENOMEM;
	claim.round = thread->round;
	thread->claims[thread->count++] = claim;
	return 0;
}

void threads_release(struct table *threads)
{
	struct thread_frames *thread;

	table_for_each(threads, thread)
		free(thread->claims);
	table_free_all(threads);
}
