/* SPDX-License-Identifier: MIT */
/* A buffer on its way out of an element, and the ways of accounting for it that all roles share. */
#ifndef INTERPRET_GST_EXIT_H
#define INTERPRET_GST_EXIT_H

#include "interpret/gst/entry.h"
#include "interpret/gst/stretch.h"

/* A call into an element, while it lasts. */
struct gst_visit {
	uint64_t serial;
	int64_t start;
	struct gst_pad *pad;
	struct gst_buffer *buffers;
	size_t count;
	bool found_room; /* the element is a queue, and was empty */
};

struct gst_exit {
	struct gst_topology *topology;
	struct gst_element *element;
	struct gst_pad *pad;
	int64_t pts;
	uint32_t tag;
	int64_t work; /* the thread's time in the element just before, or GST_WORK_UNKNOWN */
	int64_t woke; /* when the thread last stopped waiting for a clock */
	const struct gst_visit *visit; /* NULL unless the thread is in a call into the element */
};

/* Every buffer that has gone into the element has been seen. */
bool gst_exit_saw_all(const struct gst_exit *exit);

/* It has the PTS of the buffer before it, so it is more of the same frame. */
static inline bool gst_exit_repeats(const struct gst_exit *exit)
{
	return exit->pts != GST_RECORD_NO_PTS && exit->pts == exit->pad->last_pts;
}

/* It comes out of the very call that brought @entry. */
static inline bool gst_exit_is_prompt(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return exit->visit && exit->visit->serial == entry->call;
}

/* The PTS that it would have had at @input, or GST_RECORD_NO_PTS if there is no telling. */
int64_t gst_exit_input_pts(const struct gst_exit *exit, struct gst_pad *input);

/* The part of its work that was done after @time. */
int64_t gst_exit_work_since(const struct gst_exit *exit, int64_t time);

/*
 * Each of these gives a reference to the frame that the buffer carries, or NULL.
 * @input, which may be NULL, is the pad that the work is for.
 */

/* It is @entry, or was made from it. @flags are event flags. */
struct gst_frame *gst_exit_pass(const struct gst_exit *exit, struct gst_entry *entry,
				uint8_t flags);

/* It is no new frame: more of the one that is being pushed in, or a header. */
struct gst_frame *gst_exit_continue(const struct gst_exit *exit, struct gst_pad *input);

/* It is a new frame on @stream, made from @entry and the pieces after it, or from nothing. */
struct gst_frame *gst_exit_originate(const struct gst_exit *exit, struct gst_pad *input,
				     struct gst_stream stream, const struct gst_entry *entry);

/* It is a frame that the element added to its stream, and so no part of any source's. */
struct gst_frame *gst_exit_invent(const struct gst_exit *exit, struct gst_pad *input);

/* It was not seen to go in, as before the recording began or during a gap. */
struct gst_frame *gst_exit_unseen(const struct gst_exit *exit, struct gst_pad *input);

/* The stream of what comes out of the element from @input. */
struct gst_stream gst_exit_stream(const struct gst_exit *exit, const struct gst_pad *input);

#endif
