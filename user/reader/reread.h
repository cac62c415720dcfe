/* SPDX-License-Identifier: MIT */
/*
 * Reads a short part of a trace again. Which parts are of interest, such as the time around a
 * finding, is known only after the first pass.
 */
#ifndef READER_REREAD_H
#define READER_REREAD_H

#include "reader/query.h"

/*
 * The callbacks get the stage and stream ids of the first pass. They may also get visits and
 * samples from outside the part.
 */
struct reread_observer {
	void (*see_visit)(void *context, const struct visit *visit);
	void (*see_gauge)(void *context, const struct event *sample); /* or NULL */
	void *context;
};

/* Whether a part can be read without reading all, as that of a dump in a file can. */
bool reread_is_cheap(const struct query *first);

/*
 * @first has no pipe, and @start is its trace's start as it was before the first pass. Gives 0 or a
 * negative errno, and leaves no message.
 */
int reread(const struct query *first, int64_t start, struct window part,
	   struct reread_observer observer);

#endif
