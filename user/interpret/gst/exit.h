/* SPDX-License-Identifier: MIT */
/*
 * A buffer that an element is pushing out, which is called an exit. The matchers for the various
 * roles (see match.h) decide which input it was made from, and report that with these functions.
 */
#ifndef INTERPRET_GST_EXIT_H
#define INTERPRET_GST_EXIT_H

#include "interpret/gst/entry.h"
#include "interpret/gst/stretch.h"

/* A push into an element (a call of its chain function) that has not returned yet. */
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
	const struct gst_buffer *buffer; /* @pts and @tag are copied from here */
	struct gst_notes notes;
	enum gst_media media; /* as the link has it */
	const struct gst_buffer *uses; /* the inputs that a mixer or a muxer made it from */
	size_t use_count;
	const struct gst_chain *outer; /* the call that the thread is in, into whichever element */
	int64_t work; /* the thread's time in the element just before, or GST_WORK_UNKNOWN */
	int64_t made; /* when the thread began to wait for a clock just before, or else now */
	const struct gst_stretch *stretch; /* the thread's current stretch, which ends now */
	const struct gst_chain *chain; /* NULL unless the thread is in a call into the element */
};

static inline bool gst_exit_saw_all(const struct gst_exit *exit)
{
	return gst_element_saw_all(exit->topology, exit->element);
}

/* Whether the output has the same memory as @entry, as far as the address tells. */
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

/* Whether the output has the PTS of the previous output, and so is more of the same frame. */
static inline bool gst_exit_repeats(const struct gst_exit *exit)
{
	return exit->pts != GST_RECORD_NO_PTS && exit->pts == exit->pad->last_pts;
}

/* Whether the output is pushed during the same call that brought @entry. */
static inline bool gst_exit_is_prompt(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return exit->chain && exit->chain->serial == entry->call;
}

/*
 * The output's PTS less the shift that the element adds to the buffers of @input. Returns
 * GST_RECORD_NO_PTS if the PTS or the shift is not known.
 */
int64_t gst_exit_input_pts(const struct gst_exit *exit, struct gst_pad *input);

/* The part of @exit->work that was done after @time. */
int64_t gst_exit_work_since(const struct gst_exit *exit, int64_t time);

/*
 * Each of the next five functions reports what the output is, and returns a reference to its frame,
 * or NULL. @input is the sink pad that the work is charged to, and may be NULL.
 */

/* The output is the buffer of @entry, or was made from it. @flags are those of the end event. */
struct gst_frame *gst_exit_pass(const struct gst_exit *exit, struct gst_entry *entry,
				uint8_t flags);

/* The output is not a new frame. It is a header, or more of the frame that is being pushed in. */
struct gst_frame *gst_exit_continue(const struct gst_exit *exit, struct gst_pad *input);

/* Describes a new frame that an element creates, as a source or a parser does. */
struct gst_origin {
	struct gst_stream stream;
	int64_t key; /* its PTS, or GST_RECORD_NO_PTS to use a counter */
	const int64_t *since; /* when its data entered the element, or NULL */
	/* The first chunk or packet that it was made from, or NULL. */
	const struct gst_frame *piece;
	uint8_t flags; /* for its end event */
};

/* The output is a new frame. */
struct gst_frame *gst_exit_originate(const struct gst_exit *exit, struct gst_pad *input,
				     struct gst_origin origin);

/*
 * The output is a frame that the element added to the stream, such as a duplicate from videorate.
 * It came from no source, so it has no OVERALL event.
 */
struct gst_frame *gst_exit_insert(const struct gst_exit *exit, struct gst_pad *input,
				  uint8_t flags);

/* The output was not seen to go in: that was before the recording began, or records were lost. */
struct gst_frame *gst_exit_unseen(const struct gst_exit *exit, struct gst_pad *input);

/* The stream of what comes out of the element from @input. */
struct gst_stream gst_exit_stream(const struct gst_exit *exit, const struct gst_pad *input);

#endif
