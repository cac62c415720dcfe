/* SPDX-License-Identifier: MIT */
/*
 * The source that traces GStreamer through uprobes, in a process that is already running. It yields
 * raw records for interpret/gst.
 */
#ifndef SOURCE_BPF_GST_PROBES_H
#define SOURCE_BPF_GST_PROBES_H

#include <sys/types.h>

#include "base/memory_budget.h"
#include "source/source.h"

/*
 * The probes are attached now, or as soon as the process has loaded GStreamer, and report from the
 * first read on. A later failure goes to @note. They are paused if they fire more than @rate times
 * a second, unless that is zero.
 *
 * A process that has our plugin gets no probes, and loses them if it loads that later. It is only
 * searched for threads that had already hung. @wants_plugin tells whether it is set to load it.
 */
int gst_probes_open(struct source **source, pid_t pid, int64_t buffer, struct memory_budget *budget,
		    int64_t rate, bool (*wants_plugin)(pid_t pid), note_handler *note,
		    struct error *error);

/* A @thread of the process has made a record in shared memory, at @time. */
void gst_probes_note_thread(struct source *source, uint32_t thread, int64_t time);

/* Whether @source, which came from gst_probes_open(), has found GStreamer to probe. */
bool gst_probes_attached(const struct source *source);

#endif
