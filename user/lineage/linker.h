/* SPDX-License-Identifier: MIT */
/*
 * Ties each device job to the frames that submitted it. It follows the merge.
 *
 * The kernel says which thread submitted a job. The job belongs to the frame that this thread began
 * last and that has not ended; and with it to a batch, which is the open frames that the thread
 * began in that same stage with no submission between them. Queues and whole pipelines do no work,
 * and so submit nothing. A job whose frames are all of one stream moves to that stream.
 */
#ifndef LINEAGE_LINKER_H
#define LINEAGE_LINKER_H

#include "model/event.h"
#include "model/names.h"

struct linker;

/* @names outlives the linker. NULL when out of memory. */
struct linker *linker_new(const struct names *names, struct event_sink next);
void linker_free(struct linker *linker);

/* An event_sink.write. An EVENT_LINK_TO gains its EVENT_LINK_FROMs, or is left out. */
int linker_write(void *linker, const struct event *events, size_t count);

/* Add the streams that its latest jobs have moved to, since those may yet end. */
void linker_mark_streams(const struct linker *linker, struct stream_set *used);

#endif
