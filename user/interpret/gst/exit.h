/* SPDX-License-Identifier: MIT */
/* A buffer on its way out of an element, and the ways of accounting for it that all roles share. */
#ifndef INTERPRET_GST_EXIT_H
#define INTERPRET_GST_EXIT_H

#include "interpret/gst/entry.h"
#include "interpret/gst/stretch.h"

/* A call into an element, while it lasts. */
struct gst_chain {
	uint64_t serial;
	int64_t start;
	struct gst_pad *pad;
	struct gst_buffer *buffers;
	size_t count;
	bool found_room; /* the element is a queue, and was empty */
	bool queued; /* the element is an appsink, and has put the buffer in its queue */
	struct gst_parent taken; /* the frame that the program took from there during the call */
};

struct gst_exit {
	struct gst_topology *topology;
	struct gst_element *element;
	struct gst_pad *pad;
	int64_t pts;
	uint32_t tag;
	const struct gst_buffer *buffer; /* which has those two */
	struct gst_notes notes;
	enum gst_media media; /* as the link has it */
	const struct gst_buffer *uses; /* what a mixer or a muxer has taken for it */
	size_t use_count;
	const struct gst_chain *outer; /* the call that the thread is in, into whichever element */
	int64_t work; /* the thread's time in the element just before, or GST_WORK_UNKNOWN */
	int64_t made; /* when the thread began to wait for a clock just before, or else now */
	const struct gst_stretch *stretch; /* of the thread, up to now */
	const struct gst_chain *chain; /* NULL unless the thread is in a call into the element */
};

static inline bool gst_exit_saw_all(const struct gst_exit *exit)
{
	return gst_element_saw_all(exit->topology, exit->element);
}

/* It has the memory of @entry, as far as an address tells. */
static inline bool gst_exit_shares(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return exit->buffer->memory && exit->buffer->memory == entry->buffer.memory;
}

/* The input that the element is most likely working for. */
struct gst_pad *gst_exit_input(const struct gst_exit *exit);

/*
 * Call @settle on each buffer that entered the pad before @entry. If one of them belongs to the
 * same frame, @entry stands for that frame from now on.
 */
void gst_exit_settle_older(const struct gst_exit *exit, struct gst_entry *entry,
			   void (*settle)(struct gst_topology *, struct gst_entry *));

/*
 * @entry comes out ahead of older buffers. They may still follow, since codecs reorder frames. One
 * that is overtaken more than EVENT_MAX_REORDERING times is given up, unless a packet of it may yet
 * arrive.
 */
void gst_exit_overtake(const struct gst_exit *exit, const struct gst_entry *entry);

/* It has the PTS of the buffer before it, so it is more of the same frame. */
static inline bool gst_exit_repeats(const struct gst_exit *exit)
{
	return exit->pts != GST_RECORD_NO_PTS && exit->pts == exit->pad->last_pts;
}

/* It comes out of the very call that brought @entry. */
static inline bool gst_exit_is_prompt(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return exit->chain && exit->chain->serial == entry->call;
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

/* How a frame comes into being. */
struct gst_birth {
	struct gst_stream stream;
	int64_t key; /* or GST_RECORD_NO_PTS for a count */
	const int64_t *since; /* when its data entered the element, or NULL */
	const struct gst_frame *piece; /* the first that it was made from, or NULL */
	uint8_t flags; /* of its end */
};

/* It is a new frame. */
struct gst_frame *gst_exit_originate(const struct gst_exit *exit, struct gst_pad *input,
				     struct gst_birth birth);

/* It is a frame that the element added to its stream, and so no part of any source's. */
struct gst_frame *gst_exit_invent(const struct gst_exit *exit, struct gst_pad *input,
				  uint8_t flags);

/* It was not seen to go in, as before the recording began or during a gap. */
struct gst_frame *gst_exit_unseen(const struct gst_exit *exit, struct gst_pad *input);

/* The stream of what comes out of the element from @input. */
struct gst_stream gst_exit_stream(const struct gst_exit *exit, const struct gst_pad *input);

#endif
