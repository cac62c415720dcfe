/* SPDX-License-Identifier: MIT */
/* The pipelines, elements and pads that the records describe, and their names in a profile. */
#ifndef INTERPRET_GST_ELEMENT_H
#define INTERPRET_GST_ELEMENT_H

#include <sys/queue.h>

#include "interpret/gst/frame.h"
#include "interpret/gst/role.h"

struct gst_pipeline {
	unsigned int references;
	uint64_t identity;
	uint32_t overall; /* the stage */
	uint8_t domain;
	char name[NAMES_MAX_LENGTH + 1];
};

struct gst_buffer {
	int64_t pts;
	uint32_t tag;
	struct gst_frame *frame;
};

/* A buffer that has gone into an element, and has not been accounted for yet. */
struct gst_entry {
	TAILQ_ENTRY(gst_entry) link;
	struct gst_buffer buffer;
	struct gst_pad *pad;
	int64_t arrival;
	int64_t time; /* when it was let in, which in a queue can be later */
	uint64_t call; /* the serial of the call that brought it */
	int64_t returned; /* in an appsink, when that call returned */
	uint32_t thread;
	uint8_t overtaken;
	bool counts; /* it is the first buffer of its frame here */
	bool begun; /* its begin event is out */
	bool held; /* it waits in an appsink */
	bool taken; /* from an appsink, while its call lasted */
};

struct gst_pad {
	struct gst_pad *next;
	struct gst_element *element;
	unsigned int references; /* from links */
	char name[sizeof(((struct gst_end_info *)0)->pad)];
	struct gst_stream stream; /* of its latest frame */
	uint64_t last_serial;
	int64_t last_pts;

	/* A sink pad. */
	TAILQ_HEAD(gst_entries, gst_entry) entries;
	size_t entry_count;
	const struct gst_element *upstream; /* only compared */
	unsigned int calls; /* how many are inside it now */
	int64_t work; /* not reported yet */
	uint32_t work_thread;
	int64_t last_exit;
	int64_t pts_shift; /* what the element adds to a PTS */
	bool matched; /* an output has been traced back to it */
	bool flushed; /* and nothing has come out since */
	bool ended;
	bool unwanted; /* of a queue: its stream leads to a pad that is not linked */
	int64_t reordering; /* how far its timestamps step back, as with B-frames */
};

struct gst_element {
	unsigned int references;
	uint64_t identity;
	uint32_t process;
	struct gst_pipeline *pipeline; /* NULL until it is described */
	struct gst_end_info info;
	struct gst_nature nature;
	uint32_t stage;
	struct gst_pad *inputs, *outputs;
	struct gst_stream own_stream;
	uint64_t stream_claim;
	int64_t next_key; /* for frames with no PTS */

	bool from_start; /* it was not running before the recording */
	int64_t first_seen, resumed, last_arrival;

	/* What it has been seen to do. */
	bool delays; /* gives a buffer out after its call has returned */
	bool rewraps; /* gives out other buffers than it was given */
	bool retimes;
	bool forwards; /* a muxer that gives out the very buffers that it was given */
	bool threaded; /* gives a buffer out on another thread */
	bool stopped;

	/* An appsink. */
	bool is_taken_from;
	bool has_twin; /* another gets the same buffers, so there is no telling which gave one up */
	uint64_t leaks; /* of an appsrc, not reported yet */
};

struct gst_topology {
	struct gst_output *output;
	struct table elements, pipelines; /* by identity */
	struct table pipeline_names, stream_names; /* those in use, by hash */
	struct table app_sinks; /* by identity */
	struct table stages; /* a running element of each, by id */
	struct gst_entry *spare_entries; /* freed, for reuse, and chained through their links */
	uint64_t serial;
	uint16_t opening;
};

uint64_t gst_identity(uint32_t process, uint64_t address);

/* A new element, which the topology holds a reference to; NULL past the limit. */
struct gst_element *gst_element_add(struct gst_topology *topology, uint64_t identity);
void gst_element_describe(struct gst_topology *topology, struct gst_element *element,
			  const struct gst_link_info *link, const struct gst_end_info *end);

/* Take it out of the topology. Its pads hold no entries. */
void gst_element_remove(struct gst_topology *topology, struct gst_element *element);

/* A reference to a pad, and through it to its element. */
struct gst_pad *gst_pad_get(struct gst_topology *topology, struct gst_element *element, bool input,
			    const char *name);
void gst_pad_put(struct gst_topology *topology, struct gst_pad *pad);

static inline struct gst_element *gst_pad_element(const struct gst_pad *pad)
{
	return pad ? pad->element : NULL;
}

void gst_element_name_stage(struct gst_topology *topology, struct gst_element *element);

/* An element gets its stage when it first has use for one. */
static inline uint32_t gst_element_stage(struct gst_topology *topology, struct gst_element *element)
{
	if (unlikely(element->stage == GST_STAGE_UNNAMED))
		gst_element_name_stage(topology, element);
	return element->stage;
}

void gst_element_flag(struct gst_topology *topology, struct gst_element *element, uint32_t flags);

/* The stream that starts at this element. */
struct gst_stream gst_element_stream(struct gst_topology *topology, struct gst_element *element);

/* A frame that comes into being at @element, at @start. */
struct gst_frame *gst_element_new_frame(struct gst_topology *topology, struct gst_element *element,
					struct gst_stream stream, int64_t pts, int64_t start);

/* Every element has been removed, and every pad put. */
void gst_topology_release(struct gst_topology *topology);

#endif
