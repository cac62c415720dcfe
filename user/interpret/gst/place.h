/* SPDX-License-Identifier: MIT */
/*
 * Names the stage of each element. A row of the report belongs to a place in a pipeline, and not to
 * an object. If a program rebuilds its pipeline and queue12 replaces queue3, the new element takes
 * over the place of the old one, and so continues its row.
 */
#ifndef INTERPRET_GST_PLACE_H
#define INTERPRET_GST_PLACE_H

#include "interpret/gst/element.h"

/* Whether GStreamer generated the element's name, such as queue12. */
bool gst_element_is_numbered(const struct gst_element *element);

/*
 * The outermost bin, below @limit, that made @element for its own use, as decodebin does; or NULL.
 */
struct gst_element *gst_element_maker(struct gst_element *element, const struct gst_element *limit);

/*
 * The element in whose row @element is reported. That is @element itself, except that a source
 * inside a network source, such as a udpsrc in rtspsrc, uses the outer one's row.
 */
struct gst_element *gst_element_row(struct gst_element *element);

/* The name of the element's place. The element is given a place if it has none yet. */
const char *gst_place_name(struct gst_topology *topology, struct gst_element *element);

/* @element has stopped, so another element may take its place. */
void gst_place_leave(struct gst_element *element);

/*
 * Create the element's stage. @upstream is the pad that its first frame comes from, or NULL, and
 * @stream is that frame's stream.
 */
void gst_element_name_stage(struct gst_topology *topology, struct gst_element *element,
			    const struct gst_pad *upstream, uint32_t stream);

/* The element's stage, which is created on first use. */
static inline uint32_t gst_element_stage(struct gst_topology *topology, struct gst_element *element)
{
	if (unlikely(element->stage == GST_STAGE_UNNAMED))
		gst_element_name_stage(topology, element, NULL, 0);
	return element->stage;
}

void gst_element_flag(struct gst_topology *topology, struct gst_element *element, uint32_t flags);

/*
 * Create a further stage in the element's pipeline. If @module is NULL, the stage has the element's
 * own module.
 */
uint32_t gst_element_extra_stage(struct gst_topology *topology, struct gst_element *element,
				 const char *module, const char *process);

/* The OVERALL stage of the element's pipeline. */
uint32_t gst_element_overall(struct gst_topology *topology, struct gst_element *element);

void gst_places_release(struct gst_topology *topology);

/* Emit a @fact about a whole pipeline. */
void gst_pipeline_emit_fact(struct gst_topology *topology, struct gst_element *pipeline,
			    enum fact fact, int64_t time);

#endif
