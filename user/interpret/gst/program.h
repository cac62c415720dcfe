/* SPDX-License-Identifier: MIT */
/*
 * Times the program's own code in a pipeline, as two kinds of stage. The module "program" covers a
 * thread from when it takes a frame out of an appsink until it asks for the next. An element's
 * process PROBE covers the pad probes that the program has on that element.
 */
#ifndef INTERPRET_GST_PROGRAM_H
#define INTERPRET_GST_PROGRAM_H

#include "interpret/gst/exit.h"
#include "interpret/gst/link.h"

/* The stay of one frame in the program's code. All zeroes means that there is none. */
struct gst_visit {
	struct gst_parent frame; /* with the stage that it is in */
	struct gst_frame *batch; /* a reference, if @frame is only the first of several */
	int64_t since;
	int64_t inside; /* how much of the visit was spent in other stages */
	uint64_t sink; /* the identity of the appsink that it came from */
	bool counts; /* it is reported as a frame; otherwise only its working time is */
};

/* The thread has taken @frame out of an appsink. Gives the stage that the frame is in now. */
uint32_t gst_program_begin(struct gst_topology *topology, struct gst_visit *visit,
			   struct gst_element *sink, struct gst_frame *frame);

/*
 * If the appsink of @pad has ended and is empty, emit FACT_DRAINED for the stage "program", so that
 * its silence is not taken for a stall.
 */
void gst_program_drain(struct gst_topology *topology, const struct gst_pad *pad);

/* Whether the thread is known to be still at work on the frame. */
bool gst_program_is_at_work(const struct gst_topology *topology, const struct gst_visit *visit);

/*
 * The buffers of @chain, which came from @upstream, enter the probes of @link's sink pad if
 * @at_sink is set, or else those of its source pad.
 */
void gst_probe_begin(struct gst_topology *topology, struct gst_visit *visit,
		     const struct gst_link *link, const struct gst_pad *upstream,
		     const struct gst_chain *chain, bool at_sink);

/* The buffers of @chain are still in probes, so restart their time in the element from now. */
void gst_probe_hold(struct gst_topology *topology, const struct gst_chain *chain);

/* The probes have returned. End @visit, and restart the buffers' time in the element from now. */
void gst_probe_end(struct gst_topology *topology, struct gst_visit *visit,
		   const struct gst_chain *chain);

/* The thread is gone, and never came out of the probes. So @chain is in them, and not in the
 * element. */
void gst_probe_stop(struct gst_topology *topology, struct gst_visit *visit,
		    const struct gst_chain *chain);

/* No more probes will run for @chain. Emit the begin events of its buffers. */
void gst_probes_pass(struct gst_topology *topology, const struct gst_chain *chain);

/* This function and the next do nothing if no visit is open. */
void gst_visit_end(struct gst_output *output, struct gst_visit *visit);
/* Take back the visit's begin, because its end will never be seen. */
void gst_visit_withdraw(struct gst_output *output, struct gst_visit *visit);

/* The open @visit never ends, and its frame stays ongoing. */
void gst_visit_stop(struct gst_output *output, struct gst_visit *visit);

static inline bool gst_visit_is_open(const struct gst_visit *visit)
{
	return visit->frame.stream.known;
}

#endif
