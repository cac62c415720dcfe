/* SPDX-License-Identifier: MIT */
/* Which threads of a model take frames from where. */
#ifndef WHAT_IF_THREADS_H
#define WHAT_IF_THREADS_H

#include "analysis/what_if/model.h"

/* Make its groups, queues and joins. Returns 0 or -ENOMEM. */
int model_find_threads(struct model *model);

/* Each is NULL without memory. */
struct thread_group *model_add_group(struct model *model, unsigned int size);
struct model_queue *model_add_queue(struct model *model, struct model_stage *stage,
				    struct thread_group *group);
struct resource *model_add_resource(struct model *model, unsigned int count);

/* NULL if it began no visit and took no frame. */
static inline struct model_thread *thread_of(const struct model *model, uint32_t id)
{
	return table_get(&model->threads, id);
}

#endif
