/* SPDX-License-Identifier: MIT */
/* Where the interpreter's events go, and the record that it is working on. */
#ifndef SOURCE_GST_OUTPUT_H
#define SOURCE_GST_OUTPUT_H

#include "model/event.h"
#include "model/names.h"

/* For a stage that has not been named yet, and for one that the names have no room for. */
#define GST_STAGE_UNNAMED (-1)
#define GST_STAGE_REFUSED (-2)

struct gst_output {
	struct names *names;
	struct event_sink next;
	int error; /* the first; nothing is written after it */

	int64_t now;
	uint32_t thread;
	int64_t gap_until; /* records up to this time may be missing */
	bool finishing; /* the recording is over, so what is still on its way is ongoing */

	size_t count;
	struct event events[256];
};

/* An event whose stage was refused is counted as lost. */
void gst_output_add(struct gst_output *output, const struct event *event);
int gst_output_flush(struct gst_output *output);

/* Something cannot be followed, for a limit has been reached. */
void gst_output_lose(struct gst_output *output);

/* Zeroed memory, or NULL and an error in @output. */
void *gst_output_allocate(struct gst_output *output, size_t size);

/* Remember @result if it is an error, and give whether it was not. */
bool gst_output_check(struct gst_output *output, int result);

int gst_output_stage(struct gst_output *output, const char *pipeline, const char *module,
		     const char *process, uint32_t flags, uint8_t domain);

/* The stream named by joining the three, cut to the longest that a name may be. */
uint32_t gst_output_stream(struct gst_output *output, const char *first, const char *separator,
			   const char *second);

#endif
