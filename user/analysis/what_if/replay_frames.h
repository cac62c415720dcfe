/* SPDX-License-Identifier: MIT */
/*
 * The frames that are on their way through a replay, and the locks and pool buffers that they take.
 */
#ifndef WHAT_IF_REPLAY_FRAMES_H
#define WHAT_IF_REPLAY_FRAMES_H

#include "analysis/what_if/replay_state.h"

/* Returns whether the thread has the resource now. If not, it is resumed when it gets it. */
bool replay_resource_take(struct resource *resource, struct replay_thread *thread);

void replay_resource_give(struct replay *replay, struct resource *resource);

void replay_frame_return_buffer(struct replay *replay, struct replay_frame *frame);

struct item *replay_item_new(struct replay *replay, struct replay_frame *frame,
			     struct model_row *row);

struct replay_frame *replay_frame_new(struct replay *replay, double timestamp, bool counts);

struct replay_frame *replay_frame_derive(struct replay *replay, const struct replay_frame *from,
					 bool counts);

/* Drop a reference. If it was the last, count the frame's fate and return a mix's parts. */
struct item *replay_frame_put(struct replay *replay, struct replay_frame *frame);

struct item *replay_items_join(struct item *first, struct item *then);

void replay_items_free(struct replay *replay, struct item *items);

void replay_visit_push(struct replay *replay, struct replay_visit **place, struct item *items,
		       enum visit_phase phase, struct model_queue *queue);

void replay_visit_pop(struct replay *replay, struct replay_thread *thread);

/*
 * @awaiter, unless it is NULL, takes no new frame until this one and those made from it are gone.
 */
void replay_frame_await(struct replay_frame *frame, struct thread_group *awaiter);

#endif
