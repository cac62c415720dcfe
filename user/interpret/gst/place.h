/* SPDX-License-Identifier: MIT */
/*
 * The rows of a profile. A row is a place in a pipeline, and not an object: an element that
 * replaces another goes on with its row, whatever number GStreamer has put in its name.
 */
#ifndef INTERPRET_GST_PLACE_H
#define INTERPRET_GST_PLACE_H

#include "interpret/gst/element.h"

/* Its name is one that GStreamer made up, such as queue12. */
bool gst_element_is_numbered(const struct gst_element *element);

/*
 * The outermost bin, below @limit, that made @element for its own use, as decodebin does; or NULL.
 */
struct gst_element *gst_element_maker(struct gst_element *element, const struct gst_element *limit);

/* The element that has its row: for a socket inside a source such as rtspsrc, that source. */
struct gst_element *gst_element_row(struct gst_element *element);

/* The name of its place, which it takes now if it has none. */
const char *gst_place_name(struct gst_topology *topology, struct gst_element *element);

/* It has stopped, so another may take its place. */
void gst_place_leave(struct gst_element *element);

/* Name its stage. @upstream, which may be NULL, gives it its first frame, of @stream. */
void gst_element_name_stage(struct gst_topology *topology, struct gst_element *element,
			    const struct gst_pad *upstream, uint32_t stream);

/* An element gets its stage when it first has use for one. */
static inline uint32_t gst_element_stage(struct gst_topology *topology, struct gst_element *element)
{
	if (unlikely(element->stage == GST_STAGE_UNNAMED))
		gst_element_name_stage(topology, element, NULL, 0);
	return element->stage;
}

void gst_element_flag(struct gst_topology *topology, struct gst_element *element, uint32_t flags);

/* Another stage in its pipeline: of @module, or with NULL of its own. */
uint32_t gst_element_extra_stage(struct gst_topology *topology, struct gst_element *element,
				 const char *module, const char *process);

/* The stage of its pipeline as a whole. */
uint32_t gst_element_overall(struct gst_topology *topology, struct gst_element *element);

void gst_places_release(struct gst_topology *topology);

/* Tell a @fact about a whole pipeline. */
void gst_pipeline_tell(struct gst_topology *topology, struct gst_element *pipeline, enum fact fact,
		       int64_t time);

#endif
