/* SPDX-License-Identifier: MIT */
/*
 * No probe fires in a pipeline that had hung before the recorder came. So each thread that stays
 * silent is looked at once, and is reported to have entered the element that it is in.
 */
#ifndef SOURCE_BPF_GST_HUNG_THREADS_H
#define SOURCE_BPF_GST_HUNG_THREADS_H

#include "base/table.h"
#include "source/bpf/gst_scan.h"

/* All zeroes is one for a process that has only just got its probes. */
struct gst_hung_threads {
	int64_t look_at;
	struct table looked; /* threads that have made a record, or been looked at */
	struct table stuck; /* those that were reported so */
};

/* A thread has made a record. Gives whether it had been reported to be in an element. */
bool gst_hung_threads_hear(struct gst_hung_threads *hung, uint32_t thread);

/* Call it after each read of the probes. After the @last, it takes as long as it needs. */
void gst_hung_threads_look(struct gst_hung_threads *hung, const struct gst_scan *scan, bool last);

void gst_hung_threads_release(struct gst_hung_threads *hung);

#endif
