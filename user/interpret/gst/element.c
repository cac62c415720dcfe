// SPDX-License-Identifier: MIT
#include "interpret/gst/element.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ELEMENTS 16384
#define MAX_PADS 4096

uint64_t gst_identity(uint32_t process, uint64_t address)
{
	return address ^ (process * 0x9e3779b97f4a7c15ULL);
}

struct gst_element *gst_element_add(struct gst_topology *topology, uint32_t process,
				    uint64_t address)
{
	uint64_t identity = gst_identity(process, address);
	struct gst_element *element;

	if (topology->elements.count == MAX_ELEMENTS)
		return NULL;
	element = event_queue_allocate(&topology->output->event_queue, &topology->elements,
				       identity, sizeof(*element));
	if (!element)
		return NULL;
	element->references = 1;
	element->identity = identity;
	element->process = process;
	element->stage = element->overall = GST_STAGE_UNNAMED;
	element->program_stage = element->probe.stage = GST_STAGE_UNNAMED;
	element->first_seen = topology->output->now;
	element->resumed = element->last_arrival = -EVENT_TIME_LIMIT;
	return element;
}

struct gst_element *gst_element_pipeline(struct gst_element *element)
{
	while (element->parent)
		element = element->parent;
	return element;
}

bool gst_element_is_halted(const struct gst_element *element)
{
	while (element && !element->halted)
		element = element->parent;
	return element;
}

static int height_of(const struct gst_element *element)
{
	const struct gst_element *child;
	int height = 0;

	list_for_each(&element->children, child, sibling) {
		int below = height_of(child) + 1;

		height = MAX(height, below);
	}
	return height;
}

/* The records are not trusted to describe a tree, or one that a recursion can walk. */
static bool fits_in(const struct gst_element *element, const struct gst_element *bin)
{
	int depth = height_of(element);

	for (; bin; bin = bin->parent)
		if (bin == element || ++depth > GST_RECORD_MAX_BINS)
			return false;
	return true;
}

static void element_leave_bin(struct gst_element *element)
{
	if (element->parent)
		list_remove(&element->parent->children, &element->sibling);
	gst_element_put(element->parent);
	element->parent = NULL;
}

void gst_element_describe(struct gst_topology *topology, struct gst_element *element,
			  const struct gst_element_info *info)
{
	struct gst_element *bin = gst_element_find(topology, info->process, info->parent);
	const struct gst_element_info before = element->info;

	if (bin && bin != element->parent && bin->described && fits_in(element, bin)) {
		element_leave_bin(element);
		element->parent = gst_element_get(bin);
		list_append(&bin->children, &element->sibling);
	}
	element->described = true;
	element->info = *info;
	element->info.sink_pads = MAX(before.sink_pads, info->sink_pads);
	/* Its properties cannot be read on every occasion. */
	element->info.traits |= before.traits & (GST_TRAIT_LEAKY | GST_TRAIT_MIXES_PICTURES);
	if (info->source_pads)
		element->info.traits |= before.traits & (GST_TRAIT_SYNCS | GST_TRAIT_RESAMPLES);
	element->info.pipe = info->pipe ?: before.pipe;
	element->info.delay = info->delay ?: before.delay;
	if (!info->limits.policy)
		element->info.limits = before.limits;
	if (!*info->uri)
		memcpy(element->info.uri, before.uri, sizeof(before.uri));
	if (!element->in_use)
		element->behaviour = gst_behaviour_of(&element->info);
}

static void pads_free(struct gst_pad *pad)
{
	for (struct gst_pad *next; pad; pad = next) {
		next = pad->next;
		free(pad);
	}
}

void gst_element_put(struct gst_element *element)
{
	if (!element || --element->references)
		return;
	pads_free(element->inputs);
	pads_free(element->outputs);
	element_leave_bin(element);
	free(element);
}

void gst_element_remove(struct gst_topology *topology, struct gst_element *element)
{
	table_remove(&topology->elements, element->identity);
	gst_element_put(element);
}

/*
 * Free the unused pads, since request pads come and go while an element runs. Returns how many are
 * left.
 */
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
	if (pad)
		return gst_pad_hold(pad);
	if (pads_sweep(pads) == MAX_PADS)
		return NULL;
	pad = event_queue_allocate(&topology->output->event_queue, NULL, 0, sizeof(*pad));
	if (!pad)
		return NULL;
	snprintf(pad->name, sizeof(pad->name), "%s", name);
	pad->element = element;
	pad->serial = (uint32_t)++topology->serial;
	pad->upstream = GST_STAGE_UNNAMED;
	pad->last_arrival = pad->last_exit = -EVENT_TIME_LIMIT;
	pad->last_pts = pad->last_exit_pts = GST_RECORD_NO_PTS;
	pad->next = *pads;
	*pads = pad;
	return gst_pad_hold(pad);
}

struct gst_pad *gst_pad_hold(struct gst_pad *pad)
{
	if (pad) {
		pad->references++;
		pad->element->references++;
	}
	return pad;
}

void gst_pad_put(struct gst_pad *pad)
{
	if (!pad)
		return;
	pad->references--;
	gst_element_put(pad->element);
}

int gst_pad_port(const struct gst_pad *pad)
{
	const char *end = pad->name + strlen(pad->name), *number = end;

	while (number > pad->name && end - number < 9 && isdigit((unsigned char)number[-1]))
		number--;
	return number < end ? (int)strtol(number, NULL, 10) : -1;
}
