/* SPDX-License-Identifier: MIT */
/*
 * The last step before waits are stored, which does four things.
 *
 * It assigns each wait to the stage that its thread is in, unless an interpreter has done so.
 *
 * If a thread is woken and at once waits for the same thing again, it joins the waits into one,
 * with the last waker.
 *
 * It sums the ordinary waits of each thread, stage, reason and waker over half a second, so that
 * only long or unusual waits are stored singly.
 *
 * It subtracts the waits that are not work from the working time of their frames.
 */
#ifndef INTERPRET_WAIT_SUMMER_H
#define INTERPRET_WAIT_SUMMER_H

#include "model/event.h"
#include "model/names.h"

struct wait_summer;

/* NULL when out of memory. */
struct wait_summer *wait_summer_new(const struct names *names, struct event_sink sink);
void wait_summer_free(struct wait_summer *summer);

/* wait_summer_write() is an event_sink.write. Both return the sink's error, or -ENOMEM. */
int wait_summer_write(void *summer, const struct event *events, size_t count);
int wait_summer_finish(struct wait_summer *summer);

#endif
