/* SPDX-License-Identifier: MIT */
/*
 * Assigns each stack sample to a stage and a frame, as the last step before samples are stored. It
 * holds a sample until the frame that its thread was on has ended, and then passes it on with that
 * stream and key, just before the end. A worker's sample goes to the stage that it works for: see
 * workers.h. Waits that lie in no frame are idleness, and are left out unless a frame is stuck.
 *
 * On the way in, a sample's @key is its process, and EVENT_WORKER says that its thread is not the
 * main one. A sample without weight is a notice, which says how its thread is related to the thread
 * @key. Normally it has woken that thread. With the reason WAIT_EXIT it has started that thread,
 * and with WAIT_CONDITION the two run in turns. The interpreters give a notice its stage as they do
 * for any other sample.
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

/* Whether @thread has begun or ended a frame, in the events so far. */
bool sample_placer_has_frames(const struct sample_placer *placer, uint32_t thread);

/*
 * An event_sink.write that runs before the interpreters, and adds a notice after each wait. @next
 * points to the struct event_sink that follows.
 */
int sample_placer_add_notices(void *next, const struct event *events, size_t count);

#endif
