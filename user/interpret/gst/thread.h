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
	size_t handed_on; /* the index of the latest buffer that a ghost pad has passed on */
	struct gst_visit probe;
	/* The buffers are in a probe that a bin has on the source pad of one of its elements. */
	bool in_bin_probe;
	bool held_back; /* the thread has waited in that probe */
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
	union gst_description *description; /* NULL except while its chunks are arriving */
	int64_t last_time; /* of its latest record */

	/* What earlier records have said about the thread's next buffer. */
	struct gst_notes notes;
	uint32_t size;
	struct gst_packet packet;
	uint8_t head; /* enum gst_head_kind */
	bool has_head;
	struct gst_buffers list; /* the buffers so far of the list that it will push next */
	struct gst_buffers uses;
	struct gst_call *calls;
	size_t depth, call_capacity;
	struct gst_stretch stretch;
	struct gst_visit program;
	struct inner_time *inner; /* NULL until it has marked a stage in the program's code */
	bool before_probes; /* the buffers of its latest push may still go to pad probes */
	/*
	 * The stage that the thread is in between calls, plus one, or zero if that is not known. It
	 * is the stage of the element that owns the thread.
	 */
	uint32_t base_stage;
	bool ended; /* the thread has pushed EOS, and @base_stage is only the element that got it */
};

/*
 * Follow the first of @records, which is from GST_RECORD_HEAD to GST_RECORD_LATE or from
 * GST_RECORD_ASK on, and any of the thread's calls that directly follow it. Returns how many
 * records that was.
 */
size_t gst_thread_follow(struct gst_topology *topology, struct gst_thread *thread,
			 const struct event *records, size_t count);

/*
 * Emit now the begin events of the buffers in the thread's current call. Some would otherwise be
 * emitted only when the buffer leaves.
 */
void gst_thread_emit_begins(struct gst_topology *topology, const struct gst_thread *thread);

/* Assign @event, a wait or a usage, to the stage of the element that the thread is in. */
void gst_thread_place(struct gst_topology *topology, const struct gst_thread *thread,
		      struct event *event);

/*
 * @event begins or ends a stage from another source, such as one that the program marks. Subtract
 * that time from the stage "program".
 */
void gst_thread_see(struct gst_topology *topology, struct gst_thread *thread,
		    const struct event *event);

/* Fill @frames with those that the thread is working on. Returns their number. */
size_t gst_thread_frames(struct gst_topology *topology, const struct gst_thread *thread,
			 struct staged_frame frames[FRAMEWORK_MAX_FRAMES]);

/* Forget the calls that the thread is in. */
void gst_thread_unwind(struct gst_topology *topology, struct gst_thread *thread);

/* Its process or the recording has ended. A frame that it has in the program's code stays ongoing.
 */
void gst_thread_stop(struct gst_topology *topology, struct gst_thread *thread);

void gst_thread_free(struct gst_topology *topology, struct gst_thread *thread);

#endif
