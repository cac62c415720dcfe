/* SPDX-License-Identifier: MIT */
/* One streaming thread, and its nested calls from element to element. */
#ifndef INTERPRET_GST_THREAD_H
#define INTERPRET_GST_THREAD_H

#include "interpret/gst/exit.h"
#include "interpret/gst/link.h"
#include "interpret/gst/program.h"
#include "interpret/inner_time.h"

struct gst_call {
	struct gst_chain chain;
	size_t capacity; /* of the chain's buffers, which stay allocated for the next call */
	struct gst_link *link; /* NULL if its description was lost */
	struct gst_pad *upstream; /* the real pad that the buffers came from, past any ghosts */
	size_t handed_on; /* the latest of its buffers that a ghost pad has passed on */
	struct gst_visit probe;
	/* The buffers are in a probe that a bin has on the source pad of one of its elements. */
	bool in_bin_probe;
	bool held_back; /* and the thread has waited there */
	bool pulls;
	bool no_return;
};

struct gst_buffers {
	struct gst_buffer *at;
	size_t count, capacity;
};

struct gst_thread {
	uint32_t id;
	uint32_t process;
	struct table links; /* by id */
	union gst_description *description; /* while one is arriving */
	int64_t last_time; /* of its latest record */

	/* What has been said of its next buffer. */
	struct gst_notes notes;
	uint32_t size;
	uint8_t head[GST_RECORD_HEAD_SIZE];
	bool has_head;
	struct gst_buffers list; /* the items so far of the next push */
	struct gst_buffers uses;
	struct gst_call *calls;
	size_t depth, call_capacity;
	struct gst_stretch stretch;
	struct gst_visit program;
	struct inner_time *inner; /* NULL until it has marked a stage in the program's code */
	bool before_probes; /* the buffers of its latest push may yet go to some */
	/*
	 * The stage that it is in between its calls, plus one: that of the element it belongs to.
	 */
	uint32_t home;
	bool ended; /* @home is only where it took the end of the stream */
};

/* Follow a record from GST_RECORD_HEAD to GST_RECORD_LATE, or from GST_RECORD_ASK on. */
void gst_thread_follow(struct gst_topology *topology, struct gst_thread *thread,
		       const struct event *record);

/* Give out the begins of the buffers that it is working on, which would otherwise come later. */
void gst_thread_reveal(struct gst_topology *topology, const struct gst_thread *thread);

/* Put @event, a wait or a usage, in the stage of the element that the thread is in. */
void gst_thread_place(struct gst_topology *topology, const struct gst_thread *thread,
		      struct event *event);

/* @event begins or ends a stage of another source, which is then no time of the program's. */
void gst_thread_see(struct gst_topology *topology, struct gst_thread *thread,
		    const struct event *event);

/* The frames that it is at work on. Gives their number. */
size_t gst_thread_frames(struct gst_topology *topology, const struct gst_thread *thread,
			 struct staged_frame frames[FRAMEWORK_MAX_FRAMES]);

/* Forget the calls that it is in. */
void gst_thread_unwind(struct gst_topology *topology, struct gst_thread *thread);

void gst_thread_free(struct gst_topology *topology, struct gst_thread *thread);

#endif
