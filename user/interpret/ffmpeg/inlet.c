// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/inlet.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

#define MEMORY 256
/* The graph keeps as many whole pictures. */
#define REORDERING_MEMORY 16384

void inlet_add(struct inlet *inlet, struct lineage *lineage, const struct ffmpeg_call *call,
	       bool reorders)
{
	const struct origin *from = lineage_find(lineage, call);

	if (!inlet->count) {
		inlet->limit = reorders ? REORDERING_MEMORY : MEMORY;
		inlet->first_pts = call->pts;
	}
	if (array_reserve(inlet->frames, inlet->capacity, MIN(inlet->count + 1, inlet->limit))) {
		lineage->shared->outlet->error = -ENOMEM;
		return;
	}
	if (from && !(from->nameless && inlet->named)) {
		inlet->latest = *from;
		inlet->named = !from->nameless;
	}
	inlet->frames[inlet->count % inlet->limit] = (struct inlet_frame){
		.index = inlet->count,
		.data = call->data,
		.tag = call->tag,
		.time = call->begin,
		.pts = call->pts,
		.best_effort = call->best_effort,
		.thread = call->thread,
		.packet_size = call->packet_size,
		.named = from && !from->nameless,
		.origin = inlet->latest,
	};
	if (++inlet->count > inlet->oldest + inlet->limit)
		inlet->oldest++;
}

static unsigned int frame_likeness(const struct inlet_frame *frame, const struct ffmpeg_call *call,
				   bool latest)
{
	bool same_data = frame->data == call->data, same_pts = frame->pts == call->pts;

	if (frame->best_effort != call->best_effort || frame->tag != call->tag)
		return 0;
	/* A PTS alone can be equal by chance, in another time base. */
	if (call->best_effort == FFMPEG_NO_PTS && !call->tag && !same_data && !(same_pts && latest))
		return 0;
	return LIKE_STAMP | (same_pts ? LIKE_PTS : 0) | (same_data ? LIKE_DATA : 0) |
	       (frame->packet_size == call->packet_size ? LIKE_SIZE : 0);
}

struct inlet_frame *inlet_find(const struct inlet *inlet, const struct ffmpeg_call *call,
			       uint64_t due, uint64_t taken, unsigned int *likeness)
{
	struct inlet_frame *best = NULL;

	*likeness = 0;
	for (uint64_t i = inlet->count; i-- > inlet->oldest;) {
		struct inlet_frame *frame = &inlet->frames[i % inlet->limit];
		unsigned int score = frame_likeness(frame, call, i + 1 == inlet->count);

		if (score && i >= due && !(frame->taken & taken))
			score |= LIKE_DUE;
		if (score > *likeness) {
			best = frame;
			*likeness = score;
		}
	}
	return best;
}

struct inlet_frame *inlet_find_pts(const struct inlet *inlet, double pts, double margin)
{
	for (uint64_t i = inlet->count; i-- > inlet->oldest;)
		if (fabs((double)inlet->frames[i % inlet->limit].pts - pts) <= margin)
			return &inlet->frames[i % inlet->limit];
	return NULL;
}

void inlet_free(struct inlet *inlet)
{
	free(inlet->frames);
	free(inlet);
}
