// SPDX-License-Identifier: MIT
#include "analysis/what_if/replay_joins.h"

#include "analysis/what_if/replay_frames.h"
#include "analysis/what_if/replay_queues.h"

static unsigned int join_length(const struct join *join)
{
	unsigned int frames = 0;

	for (const struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		frames += queue->state.length;
	return frames;
}

static bool join_has_each(const struct join *join)
{
	for (const struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		if (!queue->state.length)
			return false;
	return true;
}

/* The queue whose first frame has the earliest timestamp. */
static struct model_queue *join_earliest(const struct join *join)
{
	struct model_queue *earliest = NULL;

	for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		if (queue->state.first &&
		    (!earliest || queue->state.first->frame->timestamp <
					  earliest->state.first->frame->timestamp))
			earliest = queue;
	return earliest;
}

/* Drop the frames of inputs that are ahead, so that what is left has matching timestamps. */
static void join_discard(struct replay *replay, const struct join *join)
{
	struct model_queue *queue;
	double timestamp = -INFINITY;

	for (queue = join->queues; queue; queue = queue->next_of_join)
		if (queue->state.first)
			timestamp = MAX(timestamp, queue->state.first->frame->timestamp);
	for (queue = join->queues; queue; queue = queue->next_of_join)
		while (queue->state.first && queue->state.first->behind &&
		       queue->state.first->behind->frame->timestamp <= timestamp)
			replay_items_free(replay, replay_queue_take(replay, queue));
}

/* Whether the first frame of @queue ends before the picture that the mixer makes next. */
static bool mixer_input_is_late(const struct join *join, const struct model_queue *queue)
{
	const struct replay_frame *frame = queue->state.first ? queue->state.first->frame : NULL;

	return frame &&
	       frame->timestamp + MAX(frame->duration, join->rule.period) <= join->timestamp;
}

static void mixer_move_to(struct replay *replay, const struct model_queue *input, double timestamp)
{
	struct join *join = input->join;

	join->timestamp = timestamp;
	join->due = timestamp + join->rule.timeout;
	group_wake(replay, input->group, join->due);
}

/*
 * This follows GstVideoAggregator. It looks at its inputs when each has a frame, or at the timeout.
 * A late frame that it finds then is kept for the next picture, in case no newer one comes. A late
 * frame that it finds while it still waits for another input is dropped.
 */
static bool mixer_is_ready(struct replay *replay, struct join *join)
{
	if (isnan(join->timestamp) && join_length(join))
		mixer_move_to(replay, join->queues,
			      join_earliest(join)->state.first->frame->timestamp);
	if (isnan(join->timestamp) ||
	    (join->timestamp > replay->warm_up + replay->model->length && !join_length(join)))
		return false;
	for (bool any_late = true; any_late;) {
		bool looks = join_has_each(join) || replay->now >= join->due;

		any_late = false;
		for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join) {
			if (!mixer_input_is_late(join, queue))
				continue;
			any_late = true;
			replay_items_free(replay, looks ? queue->state.late :
							  replay_queue_take(replay, queue));
			if (looks)
				queue->state.late = replay_queue_take(replay, queue);
		}
	}
	return join_has_each(join) || replay->now >= join->due;
}

/* Returns the new frames that go into the next picture. There may be none. */
static struct item *mixer_take_inputs(struct replay *replay, struct join *join)
{
	struct item *items = NULL;

	for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join) {
		struct queue_state *state = &queue->state;

		if (state->first &&
		    state->first->frame->timestamp < join->timestamp + join->rule.period) {
			replay_items_free(replay, state->late);
			state->late = replay_queue_take(replay, queue);
		}
		items = replay_items_join(state->late, items);
		state->late = NULL;
	}
	return items;
}

bool replay_join_is_ready(struct replay *replay, struct join *join)
{
	if (join->rule.kind == JOIN_LIVE_MIX)
		return mixer_is_ready(replay, join);
	if (join->rule.period > 0 && replay->now >= join->due && join_length(join))
		return true;
	return join->rule.each ? join_has_each(join) : join_length(join) >= join->rule.size;
}

/* One new frame, which stands for all of @parts until it is through. */
static struct item *items_mix(struct replay *replay, struct item *parts)
{
	struct model_row *row = parts->row;
	struct item *mix = replay_item_new(
		replay,
		replay_frame_derive(replay, parts->frame,
				    row->starts_frames && row->stage->join.kind == JOIN_MIX),
		row);

	if (!mix)
		return NULL;
	mix->frame->parts = parts;
	for (; parts; parts = parts->next)
		mix->frame->created = MIN(mix->frame->created, parts->frame->created);
	return mix;
}

/* With no new frames it repeats the last picture, which costs the later stages just as much. */
static struct item *mixer_take(struct replay *replay, const struct model_queue *input)
{
	struct join *join = input->join;
	double timestamp = join->timestamp;
	struct item *parts = mixer_take_inputs(replay, join);
	struct item *mix =
		parts ? items_mix(replay, parts) :
			replay_item_new(replay, replay_frame_new(replay, timestamp, false),
					input->stage->rows);

	mixer_move_to(replay, input, timestamp + join->rule.period);
	if (mix)
		mix->frame->timestamp = timestamp;
	return mix;
}

struct item *replay_join_take(struct replay *replay, const struct model_queue *input)
{
	struct join *join = input->join;
	const struct join_rule *rule = &join->rule;
	struct item *items = NULL;

	if (rule->kind == JOIN_LIVE_MIX)
		return mixer_take(replay, input);
	if (rule->kind == JOIN_INTERLEAVE)
		return replay_queue_take(replay, join_earliest(join));
	if (rule->discards && rule->each)
		join_discard(replay, join);
	for (struct model_queue *queue = join->queues; rule->each && queue;
	     queue = queue->next_of_join)
		if (queue->state.first)
			items = replay_items_join(replay_queue_take(replay, queue), items);
	for (unsigned int i = 0; !rule->each && i < rule->size; i++)
		items = replay_items_join(replay_queue_take(replay, join_earliest(join)), items);
	if (rule->period > 0) {
		join->due = (replay->now - join->due < rule->period ? MIN(join->due, replay->now) :
								      replay->now) +
			    rule->period;
		group_wake(replay, input->group, join->due);
	}
	return rule->kind == JOIN_MIX && items ? items_mix(replay, items) : items;
}
