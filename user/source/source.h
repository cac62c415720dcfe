/* SPDX-License-Identifier: MIT */
/* What the recorder sees of anything that yields events. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include <stdbool.h>

#include "base/error.h"
#include "model/event.h"

/* Is told, in one line, of trouble that does not end the recording. */
typedef void note_handler(const char *text);

/* Each source embeds one, and has an open function of its own that takes the names. */
struct source {
	/*
	 * Write all that has arrived to @sink, in any order, without waiting. Losses go there too,
	 * as EVENT_GAP. With @last, the source first stops its producers, so that nothing is left.
	 */
	int (*read)(struct source *source, const struct event_sink *sink, bool last,
		    struct error *error);
	void (*close)(struct source *source);
	/* Becomes readable when a read should not wait for the next regular pass; or -1. */
	int fd;
};

#endif
