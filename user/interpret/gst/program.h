/* SPDX-License-Identifier: MIT */
/*
 * The program's own code among the elements. The module "program" has its thread from taking a
 * frame out of an appsink until it asks for the next. The process PROBE of an element has the
 * probes on that element's pads.
 */
#ifndef INTERPRET_GST_PROGRAM_H
#define INTERPRET_GST_PROGRAM_H

#include "interpret/gst/exit.h"
#include "interpret/gst/link.h"

/* One frame in the program's code. All zeroes is none. */
struct gst_visit {
	struct gst_parent frame; /* with the stage that it is in */
	struct gst_frame *batch; /* a reference, if @frame is only the first of several */
	int64_t since;
	int64_t inside; /* its time in other stages */
	uint64_t sink; /* the identity of the appsink that it came from */
	bool counts; /* as a frame, and not only as work */
};

/* The thread has taken @frame out of an appsink. Gives the stage that the frame is in now. */
uint32_t gst_program_begin(struct gst_topology *topology, struct gst_visit *visit,
			   struct gst_element *sink, struct gst_frame *frame);

/* The appsink has no more to give, so that the program's silence is no stall. */
void gst_program_drain(struct gst_topology *topology, const struct gst_pad *pad);

/* Whether the thread is known to be still at work on the frame. */
bool gst_program_is_at_work(const struct gst_topology *topology, const struct gst_visit *visit);

/* The probes of @link's sink pad or source pad get the buffers of @chain, which left @upstream. */
void gst_probe_begin(struct gst_topology *topology, struct gst_visit *visit,
		     const struct gst_link *link, const struct gst_pad *upstream,
		     const struct gst_chain *chain, bool at_sink);

/* The buffers of @chain have not entered their element yet. */
void gst_probe_hold(struct gst_topology *topology, const struct gst_chain *chain);

/* The buffers enter their element only now. */
void gst_probe_end(struct gst_topology *topology, struct gst_visit *visit,
		   const struct gst_chain *chain);

/* No more probes come, so its buffers are in their element. */
void gst_probes_pass(struct gst_topology *topology, const struct gst_chain *chain);

/* These do nothing if there is no visit. */
void gst_visit_end(struct gst_output *output, struct gst_visit *visit);
/* Its end will never be seen. */
void gst_visit_withdraw(struct gst_output *output, struct gst_visit *visit);

static inline bool gst_visit_is_open(const struct gst_visit *visit)
{
	return visit->frame.stream.known;
}

#endif
