/* SPDX-License-Identifier: MIT */
/*
 * One streaming thread: its nested calls from element to element, and whose time it is spending.
 *
 * The time between two of its records is a stretch. It is an element's own if the thread entered,
 * or returned to, that element at the start, and leaves it at the end. That is what keeps
 * downstream elements out of an element's working time.
 */
#ifndef SOURCE_GST_THREAD_H
#define SOURCE_GST_THREAD_H

#include "source/gst/exit.h"

/* Either pad is NULL where it is a ghost, belongs to no element, or is not there. */
struct gst_link {
	unsigned int references;
	struct gst_pad *from, *to;
	bool from_ghost;
	char from_name[sizeof(((struct gst_end_info *)0)->pad)];
};

struct gst_call {
	struct gst_visit visit;
	size_t capacity; /* of the visit's buffers, which stay allocated for the next call */
	struct gst_link *link; /* NULL if its description was lost */
	struct gst_pad *upstream; /* the real pad that the buffers came from, past any ghosts */
	int64_t start;
	bool pulls;
	bool no_return;
};

struct gst_thread {
	uint32_t id;
	uint32_t process;
	struct table links; /* by id */
	union gst_link_chunks *description; /* while one is arriving */

	struct gst_buffer *list; /* the items so far of the next push */
	size_t list_count, list_capacity;
	struct gst_call *calls;
	size_t depth, call_capacity;

	const struct gst_element *owner; /* of the stretch; only compared */
	int64_t stretch_start;
	int64_t asleep; /* how much of the stretch went on waiting for a clock */
	int64_t sleep_start, woke;
	bool sleeping;
};

void gst_link_put(struct gst_topology *topology, struct gst_link *link);

/* Follow a record from GST_RECORD_ITEM to GST_RECORD_LATE. */
void gst_thread_follow(struct gst_topology *topology, struct gst_thread *thread,
		       const struct event *record);

/* Give out the begins of the buffers that it is working on, which would otherwise come later. */
void gst_thread_reveal(struct gst_topology *topology, const struct gst_thread *thread);

/* Forget the calls that it is in. */
void gst_thread_unwind(struct gst_topology *topology, struct gst_thread *thread);

void gst_thread_free(struct gst_topology *topology, struct gst_thread *thread);

#endif
