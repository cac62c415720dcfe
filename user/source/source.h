/* SPDX-License-Identifier: MIT */
/*
 * The interface between the recorder and each source of events, such as shared memory, eBPF or the
 * samplers.
 */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/util.h"
#include "model/event.h"

#define SOURCE_USUAL_PERIOD (60 * NS_PER_MS)
#define SOURCE_LONGEST_PERIOD NS_PER_S
#define SOURCE_PATIENT INT64_MAX

/* Receives a one-line message about trouble that does not end the recording. */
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
	/*
	 * How long the source can be left unread while @fd is not readable, without losing events
	 * or finding something late. A read may change it. Zero, or any value below
	 * SOURCE_USUAL_PERIOD, means SOURCE_USUAL_PERIOD.
	 */
	int64_t patience;
};

/*
 * A source's @patience: how long @room more items will take to arrive, given that @count arrived in
 * the last @elapsed ns.
 */
static inline int64_t source_patience(int64_t elapsed, uint64_t count, uint32_t room)
{
	return count ? MIN(elapsed, SOURCE_LONGEST_PERIOD) * room / (int64_t)count : SOURCE_PATIENT;
}

#endif
