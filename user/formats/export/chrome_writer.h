/* SPDX-License-Identifier: MIT */
/*
 * Writes our events as the elements of an array of Chrome trace events, as docs/traces.md
 * describes. It pairs begins with ends through a struct profile, so that the timeline agrees with
 * the report. A failed write shows in ferror().
 */
#ifndef FORMATS_EXPORT_CHROME_WRITER_H
#define FORMATS_EXPORT_CHROME_WRITER_H

#include <stdio.h>

#include "model/trace.h"
#include "profile/profile.h"

struct chrome_options {
	bool own; /* write our own tracks; false if every stage is STAGE_NESTED */
	/* Gets the frames of STAGE_NESTED stages, which are not drawn. */
	struct visit_observer nested;
};

struct chrome_writer;

/* @names outlives the writer, and may grow between writes. NULL when out of memory. */
struct chrome_writer *chrome_writer_new(FILE *out, const struct names *names, struct window window,
					struct chrome_options options);
void chrome_writer_free(struct chrome_writer *writer);

/* An event_sink.write. Fails as profile_write() does, or with -EIO once @out has failed. */
int chrome_writer_write(void *writer, const struct event *events, size_t count);

/*
 * Write the last elements, and fill @summary with the figures of what was exported. The caller
 * releases it. @extent is the part of the recording that the window covers. Returns 0 or -ENOMEM.
 */
int chrome_writer_finish(struct chrome_writer *writer, const struct trace_info *info,
			 struct window extent, struct summary *summary);

#endif
