/* SPDX-License-Identifier: MIT */
/* The buffers inside an element: taking them in, and the ways in which each is accounted for. */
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

/* Put an entry for each of its frames in the place of one for a batch. */
void gst_entry_split(struct gst_topology *topology, struct gst_entry *entry);

/* @to, a later buffer of the same frame, stands for that frame from now on. */
void gst_entry_hand_on(struct gst_entry *from, struct gst_entry *to);

/* Give out its begin event, unless that is done. */
void gst_entry_begin(struct gst_topology *topology, struct gst_entry *entry);

/*
 * These free the entry.
 * It got through, and takes with it @work and its pad's unreported work. @flags are event flags.
 */
void gst_entry_complete(struct gst_topology *topology, struct gst_entry *entry, int64_t work,
			uint8_t flags);
/*
 * Report that the element dropped the buffer. If records were lost while it was inside, its fate is
 * reported as unknown instead.
 */
void gst_entry_drop(struct gst_topology *topology, struct gst_entry *entry);
/* Nobody knows what becomes of it. */
void gst_entry_abandon(struct gst_topology *topology, struct gst_entry *entry);
/* It is still inside when the recording ends, or when its element is stopped. */
void gst_entry_leave(struct gst_topology *topology, struct gst_entry *entry);
/* It is no loss: it went into another buffer, or was flushed. */
void gst_entry_withdraw(struct gst_topology *topology, struct gst_entry *entry);

/*
 * The buffer will never come out. What is known of the element decides whether it counts as
 * dropped, withdrawn, completed or still inside.
 */
void gst_entry_give_up(struct gst_topology *topology, struct gst_entry *entry);

bool gst_entry_crossed_gap(const struct gst_topology *topology, const struct gst_entry *entry);

/* The element worked for what came through @pad. */
void gst_pad_charge(struct gst_topology *topology, struct gst_pad *pad, int64_t work);

/* Report that work now, for the thread that did it, and not with the next frame to come out. */
void gst_pad_report_work(struct gst_topology *topology, struct gst_pad *pad);

/* Give up on all that the pad holds, and report its work. */
void gst_pad_drain(struct gst_topology *topology, struct gst_pad *pad);

/* A seek discards all that the pad holds, and nobody misses it. */
void gst_pad_flush(struct gst_topology *topology, struct gst_pad *pad);

void gst_entries_release(struct gst_topology *topology);

/*
 * Restart the entry's time from now: so far the buffer was in a pad's probes, and not yet in the
 * element.
 */
void gst_entry_postpone(struct gst_topology *topology, struct gst_entry *entry);

#endif
