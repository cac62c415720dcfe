/* SPDX-License-Identifier: MIT */
/*
 * No probe fires in a pipeline that had hung before the recorder came. So each thread that stays
 * silent is looked at once, and is reported to have entered the element that it is in.
 */
#ifndef SOURCE_BPF_GST_STANDSTILL_H
#define SOURCE_BPF_GST_STANDSTILL_H

#include "base/table.h"
#include "source/bpf/gst_survey.h"

/* All zeroes is one for a process that has only just got its probes. */
struct gst_standstill {
	int64_t look_at;
	struct table looked; /* threads that have made a record, or been looked at */
	struct table stuck; /* those that were reported so */
};

/* A thread has made a record. Gives whether it had been reported to be in an element. */
bool gst_standstill_hear(struct gst_standstill *standstill, uint32_t thread);

/* Call it after each read of the probes. After the @last, it takes as long as it needs. */
void gst_standstill_look(struct gst_standstill *standstill, const struct gst_survey *survey,
			 bool last);

void gst_standstill_release(struct gst_standstill *standstill);

#endif
