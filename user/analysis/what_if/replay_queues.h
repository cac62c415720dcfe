/* SPDX-License-Identifier: MIT */
/* The queues and the sources of a replay, from which its threads take frames. */
#ifndef WHAT_IF_REPLAY_QUEUES_H
#define WHAT_IF_REPLAY_QUEUES_H

#include "analysis/what_if/replay_state.h"

/* Put the frames of the thread's top visit into @queue. Returns false if it has to wait. */
bool replay_queue_put(struct replay *replay, struct model_queue *queue,
		      struct replay_thread *thread);

struct item *replay_queue_take(struct replay *replay, struct model_queue *queue);

/* When the source's frame number @index is due, or infinite if there is no such frame. */
double replay_source_due(const struct replay *replay, const struct model_row *row, size_t index);

struct item *replay_source_take(struct replay *replay, struct model_row *row);

#endif
