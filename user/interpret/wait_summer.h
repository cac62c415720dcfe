/* SPDX-License-Identifier: MIT */
/*
 * The last step before waits are stored. It places them in the stage whose call their thread is in,
 * where no interpreter has. It gives a wait that was woken in vain to its last waker. And it sums
 * the usual waits of each thread, stage, reason and waker over half a second, so that only the long
 * and the unusual ones take room of their own. The waits that are no work it takes out of
 * the work of their frames.
 */
#ifndef INTERPRET_WAIT_SUMMER_H
#define INTERPRET_WAIT_SUMMER_H

#include "model/event.h"
#include "model/names.h"

struct wait_summer;

/* NULL when out of memory. */
struct wait_summer *wait_summer_new(const struct names *names, struct event_sink sink);
void wait_summer_free(struct wait_summer *summer);

/* An event_sink.write. Both fail like the sink, or with -ENOMEM. */
int wait_summer_write(void *summer, const struct event *events, size_t count);
int wait_summer_finish(struct wait_summer *summer);

#endif
