/* SPDX-License-Identifier: MIT */
/*
 * Emits EVENT_FACT for elements and pipelines. The analysis needs these facts to tell a stall from
 * a pause or the end of a stream, and a slow stage from a slow camera.
 */
#ifndef INTERPRET_GST_FACTS_H
#define INTERPRET_GST_FACTS_H

#include "interpret/gst/link.h"

/* A buffer goes over @link, out of a source. Report whether the source is live. */
void gst_facts_note_source(struct gst_topology *topology, const struct gst_link *link);

/*
 * A buffer goes over @link, out of an element that stores buffers and has its own thread, such as a
 * queue. Report its configured delay and limits.
 */
void gst_facts_note_store(struct gst_topology *topology, const struct gst_link *link);

/* A buffer has gone into @sink. Report it if the sink keeps to the clock. */
void gst_facts_note_sink(struct gst_topology *topology, struct gst_element *sink);

/* A frame goes over @link, out of a decoder. Report the frame rate that the stream declares. */
void gst_facts_note_rate(struct gst_topology *topology, const struct gst_link *link);

/* A frame goes over @link, out of an element that keeps to the clock or to a rate. */
void gst_facts_note_pacing(struct gst_topology *topology, const struct gst_link *link);

/* @queue has taken more frames while its thread waited in a probe of the bin around it. */
void gst_facts_note_gathering(struct gst_topology *topology, struct gst_element *queue);

/* @decoder has worked on a frame that lies before the target of a seek. */
void gst_facts_note_skip(struct gst_topology *topology, struct gst_element *decoder);

/* @element has pushed a buffer that reached a pad which is not linked. */
void gst_facts_note_dead_end(struct gst_topology *topology, struct gst_element *element);

/* @element gets a buffer from a pad that belongs to no element. */
void gst_facts_note_external_input(struct gst_topology *topology, struct gst_element *element);

/* The end of the stream goes over @link, or with @flush a seek's flush. */
void gst_facts_note_event(struct gst_topology *topology, const struct gst_link *link, bool flush);

/* @element changes its state, by a record from GST_RECORD_START to GST_RECORD_HALT. */
void gst_facts_note_state(struct gst_topology *topology, struct gst_element *element, uint8_t kind);

#endif
