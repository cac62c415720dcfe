// SPDX-License-Identifier: MIT
#include "analysis/what_if/replay_frames.h"

#include <string.h>

#define BLOCK_OBJECTS 1024

/* NULL without memory, and the run then ends after this step. */
static union replay_object *object_new(struct replay *replay)
{
	union replay_object *object = replay->free_objects;

	if (!object) {
		object = allocations_own(&replay->memory, malloc(BLOCK_OBJECTS * sizeof(*object)));
		if (!object)
			return NULL;
		for (size_t i = 0; i < BLOCK_OBJECTS; i++)
			object[i].next_free = i + 1 < BLOCK_OBJECTS ? &object[i + 1] : NULL;
	}
	replay->free_objects = object->next_free;
	replay->object_count++;
	return memset(object, 0, sizeof(*object));
}

static void object_free(struct replay *replay, void *memory)
{
	union replay_object *object = memory;

	object->next_free = replay->free_objects;
	replay->free_objects = object;
	replay->object_count--;
}

bool replay_resource_take(struct resource *resource, struct replay_thread *thread)
{
	if (resource->taken < resource->count) {
		resource->taken++;
		return true;
	}
	waiters_add(&resource->waiters, &resource->last_waiter, thread);
	return false;
}

void replay_resource_give(struct replay *replay, struct resource *resource)
{
	struct replay_thread *next = resource->waiters;

	if (!next) {
		resource->taken--;
		return;
	}
	resource->waiters = next->next;
	replay_schedule(replay, &replay->timers, replay->now, TIMER_THREAD, next);
}

void replay_frame_return_buffer(struct replay *replay, struct replay_frame *frame)
{
	if (frame->pool)
		replay_resource_give(replay, frame->pool->pool);
	frame->pool = NULL;
}

struct item *replay_item_new(struct replay *replay, struct replay_frame *frame,
			     struct model_row *row)
{
	union replay_object *object = frame ? object_new(replay) : NULL;

	if (!object)
		return NULL;
	frame->references++;
	object->item = (struct item){ .frame = frame, .row = row };
	return &object->item;
}

struct replay_frame *replay_frame_new(struct replay *replay, double timestamp, bool counts)
{
	union replay_object *object = object_new(replay);

	if (!object)
		return NULL;
	object->frame = (struct replay_frame){ replay->now, timestamp, .delivered = -INFINITY,
					       .counts = counts };
	return &object->frame;
}

void replay_frame_await(struct replay_frame *frame, struct thread_group *awaiter)
{
	frame->awaiter = awaiter;
	if (awaiter)
		awaiter->awaited++;
}

struct replay_frame *replay_frame_derive(struct replay *replay, const struct replay_frame *from,
					 bool counts)
{
	struct replay_frame *frame = replay_frame_new(replay, from->timestamp, counts);

	if (!frame)
		return NULL;
	frame->created = from->created;
	frame->duration = from->duration;
	replay_frame_await(frame, from->awaiter);
	return frame;
}

struct item *replay_frame_put(struct replay *replay, struct replay_frame *frame)
{
	struct outcome *outcome = &replay->result->outcome;
	struct item *parts = frame->parts;

	if (frame->awaiter && frame->references <= 2)
		group_wake(replay, frame->awaiter, replay->now);
	if (--frame->references)
		return NULL;
	replay_frame_return_buffer(replay, frame);
	if (frame->awaiter)
		frame->awaiter->awaited--;
	for (struct item *part = parts; part; part = part->next)
		part->frame->delivered = MAX(part->frame->delivered, frame->delivered);
	if (frame->counts && replay_is_measuring(replay)) {
		if (isfinite(frame->delivered)) {
			counter_add(&outcome->delivered, frame->delivered);
			mean_add(&outcome->latency, frame->delivered - frame->created);
		} else {
			outcome->dropped++;
		}
	}
	object_free(replay, frame);
	return parts;
}

struct item *replay_items_join(struct item *first, struct item *then)
{
	struct item **end = &first;

	while (*end)
		end = &(*end)->next;
	*end = then;
	return first;
}

void replay_items_free(struct replay *replay, struct item *items)
{
	while (items) {
		struct item *item = items;

		items = replay_items_join(replay_frame_put(replay, item->frame), item->next);
		object_free(replay, item);
	}
}

void replay_visit_push(struct replay *replay, struct replay_visit **place, struct item *items,
		       enum visit_phase phase, struct model_queue *queue)
{
	union replay_object *object = items ? object_new(replay) : NULL;

	if (!object)
		return;
	object->visit = (struct replay_visit){
		.items = items, .queue = queue, .below = *place, .phase = phase
	};
	*place = &object->visit;
}

void replay_visit_pop(struct replay *replay, struct replay_thread *thread)
{
	struct replay_visit *visit = thread->visit;

	thread->visit = visit->below;
	object_free(replay, visit);
}
