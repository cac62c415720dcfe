/* SPDX-License-Identifier: MIT */
/*
 * Ties each device job to the frames that submitted it. In the recorder, it runs after the events
 * have been merged into time order.
 *
 * The kernel says which thread submitted a job. The job belongs to the frame that this thread began
 * last and that has not ended; and to the rest of that frame's batch. A batch is the open frames
 * that the thread began in that same stage with no submission between them. Queues and whole
 * pipelines do no work, and so submit nothing. A job whose frames are all of one stream moves to
 * that stream.
 */
#ifndef LINEAGE_LINKER_H
#define LINEAGE_LINKER_H

#include "model/event.h"
#include "model/names.h"

struct linker;

/* @names outlives the linker. NULL when out of memory. */
struct linker *linker_new(const struct names *names, struct event_sink next);
void linker_free(struct linker *linker);

/*
 * An event_sink.write. Before each EVENT_LINK_TO it inserts an EVENT_LINK_FROM for each frame that
 * submitted the job. If there is no such frame, the EVENT_LINK_TO is left out.
 */
int linker_write(void *linker, const struct event *events, size_t count);

/* Add the streams that its latest jobs have moved to, since those may yet end. */
void linker_mark_streams(const struct linker *linker, struct stream_set *used);

#endif
