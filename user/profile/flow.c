// SPDX-License-Identifier: MIT
#include "profile/flow.h"

#include "profile/state.h"

static struct sighting *sighting_of(struct flow *flow, const struct event *event, uint64_t *frame)
{
	*frame = (uint64_t)event->key +
		 ((uint64_t)event->opening << 32 | event->stream) * 0xff51afd7ed558ccdULL;
	return &flow->cache[hash_u64(*frame) % FLOW_CACHE_SIZE];
}

/* Keep the commonest predecessors: a new one takes a free place, or wears the others down. */
static void inflow_count(struct inflow *inflow, struct stage *from)
{
	size_t weakest = 0;

	for (size_t i = 0; i < FLOW_PREDECESSORS; i++) {
		if (inflow->from[i].stage == from) {
			inflow->from[i].frames++;
			return;
		}
		if (inflow->from[i].frames < inflow->from[weakest].frames)
			weakest = i;
	}
	if (inflow->from[weakest].frames) {
		inflow->from[weakest].frames--;
	} else {
		inflow->from[weakest].stage = from;
		inflow->from[weakest].frames = 1;
	}
}

void flow_enter(struct flow *flow, struct stage *stage, const struct event *event, int64_t begin,
		bool counts)
{
	struct inflow *inflow = &stage->inflow;
	int64_t previous_begin = inflow->last_begin;
	uint64_t frame;
	struct sighting *seen = sighting_of(flow, event, &frame);

	inflow->last_begin = MAX(previous_begin, begin);
	inflow->refill += (double)(MAX(begin - inflow->last_end, 0) *
				   (counts & (inflow->last_end > previous_begin)));

	if (seen->frame == frame && seen->stage && seen->stage != stage) {
		int64_t waiting_since = MAX(seen->ready, previous_begin);

		/* A span is reported at its end, so after any that began inside it. */
		if (begin < seen->begin) {
			inflow_count(&seen->stage->inflow, stage);
			return;
		}
		inflow_count(inflow, seen->stage);
		inflow->backlog += (double)((begin - MIN(waiting_since, begin)) * counts);
	}
	*seen = (struct sighting){ frame, begin, stage->is_queue ? begin : INT64_MAX, stage };
}

void flow_leave(struct flow *flow, struct stage *stage, const struct event *event, int64_t begin,
		bool counts)
{
	uint64_t frame;
	struct sighting *seen = sighting_of(flow, event, &frame);

	stage->inflow.overlaps += counts & (begin < stage->inflow.last_end);
	stage->inflow.last_end = event->time;
	if (seen->frame == frame && seen->stage == stage && !stage->is_queue)
		seen->ready = event->time;
}
