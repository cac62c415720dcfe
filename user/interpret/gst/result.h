/* SPDX-License-Identifier: MIT */
/*
 * Handles the return of a push: charges the call's time to the element, and settles its buffers
 * according to the GstFlowReturn.
 */
#ifndef INTERPRET_GST_RESULT_H
#define INTERPRET_GST_RESULT_H

#include "interpret/gst/exit.h"

/* Values of GstFlowReturn. Those above zero are successes too. */
#define GST_RESULT_OK 0
#define GST_RESULT_NOT_LINKED (-1)
#define GST_RESULT_FLUSHING (-2)
#define GST_RESULT_EOS (-3)

/* The call @chain returns @flow, at the end of @stretch. */
void gst_result_take(struct gst_topology *topology, const struct gst_chain *chain,
		     const struct gst_stretch *stretch, int32_t flow);

/* A push from the pad @output of a queue has returned @flow. */
void gst_result_queue(struct gst_pad *output, int32_t flow);

#endif
