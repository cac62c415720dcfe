/* SPDX-License-Identifier: MIT */
/*
 * The last step before samples of stacks are stored. It holds each until the frame that its thread
 * was on has ended, and then passes it on with that stream and key, just before the end. A worker's
 * sample goes to the stage that it works for: see workers.h. Waits that lie in no frame are
 * idleness, and are left out.
 *
 * On the way in, a sample's @key is its process, and EVENT_WORKER says that its thread is not the
 * main one. A sample without weight is a notice: its thread has woken the thread @key, or with the
 * reason WAIT_EXIT has started it, or with WAIT_CONDITION takes turns with it.
 * The interpreters place notices like any other sample.
 */
#ifndef LINEAGE_SAMPLE_PLACER_H
#define LINEAGE_SAMPLE_PLACER_H

#include "model/event.h"
#include "model/names.h"

struct sample_placer;

/* NULL when out of memory. */
struct sample_placer *sample_placer_new(const struct names *names, struct event_sink next);
void sample_placer_free(struct sample_placer *placer);

/* An event_sink.write. Both fail like the sink, or with -ENOMEM. */
int sample_placer_write(void *placer, const struct event *events, size_t count);
int sample_placer_finish(struct sample_placer *placer);

/* The first step, before the interpreters, which adds a notice for each wait. @next is a sink. */
int sample_placer_add_notices(void *next, const struct event *events, size_t count);

#endif
