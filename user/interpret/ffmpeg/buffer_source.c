// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/buffer_source.h"

#include <stdlib.h>

#include "base/array.h"

#define MEMORY 256
/* A graph that reorders this many frames holds that many whole pictures, so this is ample. */
#define REORDERING_MEMORY 16384

int buffer_source_add(struct buffer_source *source, const struct call *call,
		      const struct origin *from, bool reorders)
{
	if (!source->count) {
		source->limit = reorders ? REORDERING_MEMORY : MEMORY;
		source->first_pts = call->item.pts;
	}
	if (array_reserve(source->frames, source->capacity, MIN(source->count + 1, source->limit)))
		return -ENOMEM;
	if (from && !(from->nameless && source->named)) {
		source->latest = *from;
		source->named = !from->nameless;
	}
	source->frames[source->count % source->limit] = (struct source_frame){
		.index = source->count,
		.item = call->item,
		.time = call->begin,
		.thread = call->thread,
		.named = from && !from->nameless,
		.origin = source->latest,
	};
	if (++source->count > source->oldest + source->limit)
		source->oldest++;
	return 0;
}

void buffer_source_take_back(struct buffer_source *source)
{
	source->count -= source->count > source->oldest;
}

static unsigned int frame_likeness(const struct ffmpeg_item *frame,
				   const struct ffmpeg_item *output, bool latest)
{
	bool same_data = frame->data == output->data, same_pts = frame->pts == output->pts;

	if (frame->best_effort != output->best_effort || frame->tag != output->tag)
		return 0;
	/* A PTS alone can be equal by chance, in another time base. */
	if (output->best_effort == FFMPEG_NO_PTS && !output->tag && !same_data &&
	    !(same_pts && latest))
		return 0;
	return LIKE_STAMP | (same_pts ? LIKE_PTS : 0) | (same_data ? LIKE_DATA : 0) |
	       (frame->size == output->size ? LIKE_SIZE : 0);
}

struct source_frame *buffer_source_find(const struct buffer_source *source,
					const struct ffmpeg_item *output, uint64_t due,
					uint64_t taken, unsigned int *likeness)
{
	struct source_frame *best = NULL;

	*likeness = 0;
	for (uint64_t i = source->count; i-- > source->oldest;) {
		struct source_frame *frame = &source->frames[i % source->limit];
		unsigned int score = frame_likeness(&frame->item, output, i + 1 == source->count);

		if (score && i >= due && !(frame->taken & taken))
			score |= LIKE_DUE;
		if (score > *likeness) {
			best = frame;
			*likeness = score;
		}
	}
	return best;
}

struct source_frame *buffer_source_find_pts(const struct buffer_source *source, double least,
					    double most)
{
	for (uint64_t i = source->count; i-- > source->oldest;) {
		struct source_frame *frame = &source->frames[i % source->limit];
		double pts = (double)frame->item.pts;

		if (frame->item.pts != FFMPEG_NO_PTS && pts >= least && pts <= most)
			return frame;
	}
	return NULL;
}

void buffer_source_free(struct buffer_source *source)
{
	free(source->frames);
	free(source);
}
