// SPDX-License-Identifier: MIT
#include "interpret/gst/element.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ELEMENTS 16384
#define MAX_PADS 4096

/* What uridecodebin and its kin call every source that they make. */
#define ANONYMOUS_SOURCE "source"

uint64_t gst_identity(uint32_t process, uint64_t address)
{
	return address ^ (process * 0x9e3779b97f4a7c15ULL);
}

/* Pipelines that run at once never share rows, though every gst-launch has a pipeline0. */
static void pipeline_claim_name(struct gst_topology *topology, struct gst_pipeline *pipeline,
				const char *name)
{
	snprintf(pipeline->name, sizeof(pipeline->name), "%s", name);
	for (int n = 2; table_get(&topology->pipeline_names, hash_text(1, pipeline->name)); n++)
		snprintf(pipeline->name, sizeof(pipeline->name), "%s#%d", name, n);
	outlet_check(&topology->output->outlet,
		     table_put(&topology->pipeline_names, hash_text(1, pipeline->name), pipeline));
}

static struct gst_pipeline *pipeline_get(struct gst_topology *topology,
					 const struct gst_link_info *link,
					 const struct gst_end_info *end)
{
	uint64_t identity = gst_identity(link->process, end->pipeline);
	struct gst_pipeline *pipeline = table_get(&topology->pipelines, identity);

	if (!pipeline) {
		pipeline = outlet_allocate(&topology->output->outlet, &topology->pipelines,
					   identity, sizeof(*pipeline));
		if (!pipeline)
			return NULL;
		pipeline->identity = identity;
		pipeline->overall = GST_STAGE_UNNAMED;
		pipeline->domain = link->from_probes ? DOMAIN_BPF : DOMAIN_MEMORY;
		pipeline_claim_name(topology, pipeline, end->pipeline_name);
	}
	pipeline->references++;
	return pipeline;
}

static void pipeline_put(struct gst_topology *topology, struct gst_pipeline *pipeline)
{
	if (!pipeline || --pipeline->references)
		return;
	table_remove(&topology->pipelines, pipeline->identity);
	table_remove(&topology->pipeline_names, hash_text(1, pipeline->name));
	free(pipeline);
}

struct gst_element *gst_element_add(struct gst_topology *topology, uint64_t identity)
{
	struct gst_element *element;

	if (topology->elements.count == MAX_ELEMENTS)
		return NULL;
	element = outlet_allocate(&topology->output->outlet, &topology->elements, identity,
				  sizeof(*element));
	if (!element)
		return NULL;
	element->references = 1;
	element->identity = identity;
	element->stage = GST_STAGE_UNNAMED;
	element->first_seen = topology->output->now;
	element->resumed = element->last_arrival = -EVENT_TIME_LIMIT;
	return element;
}

void gst_element_describe(struct gst_topology *topology, struct gst_element *element,
			  const struct gst_link_info *link, const struct gst_end_info *end)
{
	if (!element->pipeline) {
		element->pipeline = pipeline_get(topology, link, end);
		element->process = link->process;
		element->info = *end;
		element->nature = gst_nature_of(end);
		if (element->nature.habits & GST_HABIT_HANDS_OVER)
			outlet_check(&topology->output->outlet,
				     table_put(&topology->app_sinks, element->identity, element));
	}
	/* An encoder settles on its shift only after it has been given a frame. */
	if (end == &link->from)
		element->info.pts_shift = end->pts_shift;
	if (end->sink_pads > element->info.sink_pads)
		element->info.sink_pads = end->sink_pads;
}

static void pads_free(struct gst_pad *pad)
{
	for (struct gst_pad *next; pad; pad = next) {
		next = pad->next;
		free(pad);
	}
}

static void element_put(struct gst_topology *topology, struct gst_element *element)
{
	if (--element->references)
		return;
	if (table_get(&topology->stream_names, element->stream_claim) == element)
		table_remove(&topology->stream_names, element->stream_claim);
	pads_free(element->inputs);
	pads_free(element->outputs);
	pipeline_put(topology, element->pipeline);
	free(element);
}

void gst_element_remove(struct gst_topology *topology, struct gst_element *element)
{
	table_remove(&topology->elements, element->identity);
	table_remove(&topology->app_sinks, element->identity);
	if (table_get(&topology->stages, element->stage) == element)
		table_remove(&topology->stages, element->stage);
	element_put(topology, element);
}

/* Request pads come and go for as long as an element runs. Gives how many are left. */
static size_t pads_sweep(struct gst_pad **at)
{
	size_t count = 0;

	while (*at) {
		struct gst_pad *pad = *at;

		if (pad->references || pad->entry_count) {
			at = &pad->next;
			count++;
		} else {
			*at = pad->next;
			free(pad);
		}
	}
	return count;
}

struct gst_pad *gst_pad_get(struct gst_topology *topology, struct gst_element *element, bool input,
			    const char *name)
{
	struct gst_pad **pads = input ? &element->inputs : &element->outputs, *pad = *pads;

	while (pad && strcmp(pad->name, name) != 0)
		pad = pad->next;
	if (!pad) {
		if (pads_sweep(pads) == MAX_PADS)
			return NULL;
		pad = outlet_allocate(&topology->output->outlet, NULL, 0, sizeof(*pad));
		if (!pad)
			return NULL;
		snprintf(pad->name, sizeof(pad->name), "%s", name);
		TAILQ_INIT(&pad->entries);
		pad->element = element;
		pad->last_exit = -EVENT_TIME_LIMIT;
		pad->last_pts = GST_RECORD_NO_PTS;
		pad->next = *pads;
		*pads = pad;
	}
	pad->references++;
	element->references++;
	return pad;
}

void gst_pad_put(struct gst_topology *topology, struct gst_pad *pad)
{
	if (!pad)
		return;
	pad->references--;
	element_put(topology, pad->element);
}

void gst_element_name_stage(struct gst_topology *topology, struct gst_element *element)
{
	struct outlet *outlet = &topology->output->outlet;
	enum gst_role role = element->nature.role;
	uint32_t flags = STAGE_OWN_TIME | STAGE_TRACKED;

	if (role == GST_ROLE_SOURCE && element->nature.habits & GST_HABIT_WAITS)
		flags |= STAGE_UNLINKED;
	element->stage = outlet_domain_stage(
		outlet, element->pipeline->domain, element->pipeline->name, element->info.name,
		role == GST_ROLE_QUEUE ? NAMES_QUEUE_PROCESS : "PROCESS", flags);
	/* A name is only unique within its bin. */
	if (table_get(&topology->stages, element->stage))
		outlet_flag(outlet, element->stage, STAGE_SHARED);
	else if (!element->stopped)
		outlet_check(outlet, table_put(&topology->stages, element->stage, element));
}

void gst_element_flag(struct gst_topology *topology, struct gst_element *element, uint32_t flags)
{
	outlet_flag(&topology->output->outlet, gst_element_stage(topology, element), flags);
}

struct gst_stream gst_element_stream(struct gst_topology *topology, struct gst_element *element)
{
	const struct gst_end_info *info = &element->info;
	bool ambiguous = !strcmp(info->name, ANONYMOUS_SOURCE);

	if (element->own_stream.known)
		return element->own_stream;

	element->stream_claim = hash_text(element->pipeline->identity, info->name);
	if (table_get(&topology->stream_names, element->stream_claim))
		ambiguous = true;
	else
		outlet_check(&topology->output->outlet,
			     table_put(&topology->stream_names, element->stream_claim, element));
	element->own_stream = (struct gst_stream){
		.id = ambiguous && info->bin[0] ?
			      outlet_stream(&topology->output->outlet, "%s/%s", info->bin,
					    info->name) :
			      outlet_stream(&topology->output->outlet, "%s", info->name),
		.opening = ++topology->opening,
		.known = true,
		.pieces = element->nature.habits & GST_HABIT_PIECES,
		.mixed = element->nature.role == GST_ROLE_MIXER,
	};
	return element->own_stream;
}

struct gst_frame *gst_element_new_frame(struct gst_topology *topology, struct gst_element *element,
					struct gst_stream stream, int64_t pts, int64_t start)
{
	struct gst_frame *frame =
		outlet_allocate(&topology->output->outlet, NULL, 0, sizeof(*frame));
	struct gst_pipeline *pipeline = element->pipeline;

	if (!frame)
		return NULL;
	if (pipeline->overall == GST_STAGE_UNNAMED)
		pipeline->overall = outlet_domain_stage(&topology->output->outlet, pipeline->domain,
							pipeline->name, NULL, NAMES_OVERALL_PROCESS,
							STAGE_TRACKED);
	frame->references = 1;
	frame->serial = ++topology->serial;
	frame->stream = stream;
	frame->key = pts == GST_RECORD_NO_PTS ? element->next_key++ : pts;
	frame->overall = pipeline->overall;
	frame->timed = true;
	frame->start = start;
	return frame;
}

void gst_topology_release(struct gst_topology *topology)
{
	for (struct gst_entry *entry = topology->spare_entries, *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		free(entry);
	}
	table_release(&topology->elements);
	table_release(&topology->pipelines);
	table_release(&topology->pipeline_names);
	table_release(&topology->stream_names);
	table_release(&topology->app_sinks);
	table_release(&topology->stages);
}
