/* SPDX-License-Identifier: MIT */
/* What the return of a push tells: whose time it took, and what became of its buffers. */
#ifndef INTERPRET_GST_ANSWER_H
#define INTERPRET_GST_ANSWER_H

#include "interpret/gst/exit.h"

/* Values of GstFlowReturn. Those above zero are successes too. */
#define GST_ANSWER_OK 0
#define GST_ANSWER_NOT_LINKED (-1)
#define GST_ANSWER_FLUSHING (-2)
#define GST_ANSWER_EOS (-3)

/* The element of @visit answers @flow, at the end of @stretch. */
void gst_answer_take(struct gst_topology *topology, const struct gst_visit *visit,
		     const struct gst_stretch *stretch, int32_t flow);

/* The pad @output of a queue is answered @flow. */
void gst_answer_queue(struct gst_pad *output, int32_t flow);

#endif
