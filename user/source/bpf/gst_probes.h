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
 * first read on. A later failure goes to @note. A process that has our plugin gets no probes. The
 * probes are paused if they fire more than @rate times a second, unless that is zero.
 */
int gst_probes_open(struct source **source, pid_t pid, int64_t buffer, struct memory_budget *budget,
		    int64_t rate, note_handler *note, struct error *error);

/* Whether @source, which came from gst_probes_open(), has found GStreamer to probe. */
bool gst_probes_attached(const struct source *source);

#endif
