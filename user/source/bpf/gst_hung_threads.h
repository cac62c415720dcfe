/* SPDX-License-Identifier: MIT */
/*
 * No probe fires in a pipeline that had hung before the recorder came. So each thread that stays
 * silent is looked at once, and is reported to have entered the element that it is in.
 */
#ifndef SOURCE_BPF_GST_HUNG_THREADS_H
#define SOURCE_BPF_GST_HUNG_THREADS_H

#include "base/table.h"
#include "source/bpf/gst_scan.h"

/* Zero it before the process is recorded. */
struct gst_hung_threads {
	int64_t look_at;
	/* Leave out threads in another pid namespace, whose records would have other ids. */
	bool needs_own_ids;
	struct table looked; /* threads that have made a record, or been looked at */
	struct table stuck; /* threads that were reported to be inside an element */
};

/*
 * Note that @thread has made a record. Gives whether it had been reported to be inside an element.
 */
bool gst_hung_threads_note_record(struct gst_hung_threads *hung, uint32_t thread);

/* Call it after each read of the probes. It limits its own time, except after the @last read. */
void gst_hung_threads_look(struct gst_hung_threads *hung, const struct gst_scan *scan, bool last);

/* Whether every thread has been looked at. */
bool gst_hung_threads_are_known(const struct gst_hung_threads *hung);

void gst_hung_threads_release(struct gst_hung_threads *hung);

#endif
