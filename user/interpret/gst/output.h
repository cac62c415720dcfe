/* SPDX-License-Identifier: MIT */
/* Where the interpreter's events go, and the record that it is working on. */
#ifndef INTERPRET_GST_OUTPUT_H
#define INTERPRET_GST_OUTPUT_H

#include "model/outlet.h"

/* For a stage that has not been named yet. */
#define GST_STAGE_UNNAMED (OUTLET_NO_STAGE - 1)

struct gst_output {
	struct outlet outlet;
	int64_t now;
	uint32_t thread;
	int64_t gap_until; /* records up to this time may be missing */
	bool finishing; /* the recording is over, so what is still on its way is ongoing */
};

/* Something cannot be followed, for a limit has been reached. */
static inline void gst_output_lose(struct gst_output *output)
{
	outlet_gap(&output->outlet, DOMAIN_ALL, output->now, output->now, 1);
}

#endif
