/* SPDX-License-Identifier: MIT */
/*
 * The buffers that are inside an element. Each has a struct gst_entry from the push that brings it
 * until we know what became of it. These functions add entries, and emit the events that end them.
 */
#ifndef INTERPRET_GST_ENTRY_H
#define INTERPRET_GST_ENTRY_H

#include "interpret/gst/place.h"

/* The body may free @entry, but no other. */
#define gst_entry_for_each(entry, following, pad)                                                \
	for ((entry) = gst_pad_first(pad); (entry) && ((following) = list_next(entry, link), 1); \
	     (entry) = (following))

/* @buffer comes from @upstream, which may be NULL, in the call with the serial @call. */
struct gst_entry *gst_entry_add(struct gst_topology *topology, struct gst_pad *pad,
				const struct gst_buffer *buffer, const struct gst_pad *upstream,
				uint64_t call);

/* Replace @entry, which holds a batch, with one entry for each frame of the batch. */
void gst_entry_split(struct gst_topology *topology, struct gst_entry *entry);

/* @to, a later buffer of the same frame, stands for that frame from now on. */
void gst_entry_hand_on(struct gst_entry *from, struct gst_entry *to);

/* Emit the entry's begin event, unless that has been done. */
void gst_entry_begin(struct gst_topology *topology, struct gst_entry *entry);

/*
 * This function and the next five free the entry.
 *
 * Report that the buffer got through the element. Its working time is @work plus the pad's
 * unreported work. @flags are those of the end event.
 */
void gst_entry_complete(struct gst_topology *topology, struct gst_entry *entry, int64_t work,
			uint8_t flags);
/*
 * Report that the element dropped the buffer. If records were lost while it was inside, its fate is
 * reported as unknown instead.
 */
void gst_entry_drop(struct gst_topology *topology, struct gst_entry *entry);
/* Report that the buffer's fate is unknown. */
void gst_entry_abandon(struct gst_topology *topology, struct gst_entry *entry);
/* Report that the buffer was still inside when the recording ended or its element stopped. */
void gst_entry_leave(struct gst_topology *topology, struct gst_entry *entry);
/* The buffer was merged into another or flushed. Take back its begin, and count no drop. */
void gst_entry_withdraw(struct gst_topology *topology, struct gst_entry *entry);

/*
 * The buffer will never come out. What is known of the element decides whether it counts as
 * dropped, withdrawn, completed or still inside.
 */
void gst_entry_give_up(struct gst_topology *topology, struct gst_entry *entry);

bool gst_entry_crossed_gap(const struct gst_topology *topology, const struct gst_entry *entry);

/* Add @work to the element's unreported working time for the buffers of @pad. */
void gst_pad_charge(struct gst_topology *topology, struct gst_pad *pad, int64_t work);

/*
 * Report the pad's unreported work now, as that of the thread that did it. Otherwise it would be
 * added to the next frame that comes out.
 */
void gst_pad_report_work(struct gst_topology *topology, struct gst_pad *pad);

/* Call gst_entry_give_up() on all the pad's entries, and report its work. */
void gst_pad_drain(struct gst_topology *topology, struct gst_pad *pad);

/* A seek has flushed the pad. Remove all its entries, and count no drops. */
void gst_pad_flush(struct gst_topology *topology, struct gst_pad *pad);

void gst_entries_release(struct gst_topology *topology);

/*
 * Restart the entry's time from now: so far the buffer was in a pad's probes, and not yet in the
 * element.
 */
void gst_entry_postpone(struct gst_topology *topology, struct gst_entry *entry);

#endif
