// SPDX-License-Identifier: MIT
#include "lineage/threads.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "lineage/pairing.h"

/*
 * These bound the memory. A thread that never ends its frames loses its oldest references, and
 * threads that are on no frame are forgotten.
 */
#define MAX_REFS 512
#define MAX_THREADS 4096

const struct frame *thread_frame(const struct lineage *lineage, const struct thread_frames *thread,
				 size_t index)
{
	const struct frame_ref *ref = &thread->refs[index];
	const struct frame *frame = &lineage->frames.pool[ref->frame];

	return frame->list && frame->begin == ref->begin && frame->thread == thread->thread &&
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

	while (first && open < MAX_REFS / 2)
		open += !!thread_frame(lineage, thread, --first);
	for (size_t i = first; i < thread->count; i++)
		if (thread_frame(lineage, thread, i))
			thread->refs[kept++] = thread->refs[i];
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
		free(thread->refs);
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
	struct frame_ref ref = { frame->begin, frame - lineage->frames.pool, 0 };

	if (!thread)
		return -ENOMEM;
	/*
	 * Pop stale references, and any to this frame's slot in the pool. With a coarse clock, an
	 * earlier frame in that slot may have had the same begin, and would look valid.
	 */
	while (thread->count && (thread->refs[thread->count - 1].frame == ref.frame ||
				 !thread_frame(lineage, thread, thread->count - 1)))
		thread->count--;
	if (thread->count == MAX_REFS)
		thread_make_room(lineage, thread);
	if (array_reserve(thread->refs, thread->capacity, thread->count + 1))
		return -ENOMEM;
	ref.round = thread->round;
	thread->refs[thread->count++] = ref;
	return 0;
}

void threads_release(struct table *threads)
{
	struct thread_frames *thread;

	table_for_each(threads, thread)
		free(thread->refs);
	table_free_all(threads);
}
