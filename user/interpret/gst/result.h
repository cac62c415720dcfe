/* SPDX-License-Identifier: MIT */
/* What the return of a push tells: whose time it took, and what became of its buffers. */
#ifndef INTERPRET_GST_RESULT_H
#define INTERPRET_GST_RESULT_H

#include "interpret/gst/exit.h"

/* Values of GstFlowReturn. Those above zero are successes too. */
#define GST_RESULT_OK 0
#define GST_RESULT_NOT_LINKED (-1)
#define GST_RESULT_FLUSHING (-2)
#define GST_RESULT_EOS (-3)

/* The element of @chain answers @flow, at the end of @stretch. */
void gst_result_take(struct gst_topology *topology, const struct gst_chain *chain,
		     const struct gst_stretch *stretch, int32_t flow);

/* The pad @output of a queue is answered @flow. */
void gst_result_queue(struct gst_pad *output, int32_t flow);

#endif
