// SPDX-License-Identifier: MIT
#include "interpret/gst/place.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This is more than the number of stages allowed. Past it, an element goes by its own name. */
#define MAX_PLACES 65536

struct gst_place {
	const struct gst_element *occupant;
	struct gst_place *next; /* with the same signature, from the oldest on */
	uint64_t id;
	uint64_t hint; /* tells places of one signature apart, where it can */
	char name[];
};

/* Where an element's first frame came from, which helps to recognise its place. */
struct approach {
	uint64_t upstream; /* a place's id, or zero */
	uint64_t hint;
};

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

bool gst_element_is_numbered(const struct gst_element *element)
{
	const struct gst_element_info *info = &element->info;
	size_t length = strlen(info->factory);
	const char *number = info->name;

	if (info->traits & GST_TRAIT_NUMBERED)
		return true;
	if (!length || strncmp(info->name, info->factory, length) != 0)
		return false;
	number += length + (info->name[length] == '-');
	return *number && !number[strspn(number, "0123456789")];
}

/*
 * Whether it is a bin that creates its own children, as decodebin does. A bin that the program
 * fills has the klass "Generic/Bin".
 */
static bool makes_children(const struct gst_element *element)
{
	return !list_is_empty(&element->children) && element->info.class[0] &&
	       strcmp(element->info.class, "Generic/Bin") != 0;
}

struct gst_element *gst_element_maker(struct gst_element *element, const struct gst_element *limit)
{
	struct gst_element *maker = NULL;

	for (; element && element != limit; element = element->parent)
		if (makes_children(element))
			maker = element;
	return maker;
}

struct gst_element *gst_element_row(struct gst_element *element)
{
	if (element->behaviour.role != GST_ROLE_SOURCE)
		return element;
	for (struct gst_element *bin = element->parent; bin; bin = bin->parent)
		if (gst_class_says(&bin->info, "Source/Network"))
			return bin;
	return element;
}

static bool has_same_name(const struct gst_element *bin, const struct gst_element *element)
{
	const struct gst_element *child;

	list_for_each(&bin->children, child, sibling)
		if (!child->stopped && child != element &&
		    (!strcmp(child->info.name, element->info.name) ||
		     has_same_name(child, element)))
			return true;
	return false;
}

/*
 * Whether the element's name has a generated number, which its replacement will not share. A bin
 * may number its own children, as splitmuxsink does with the sink of each file.
 */
static bool has_generated_name(const struct gst_element *element)
{
	size_t length = strlen(element->info.name);

	return gst_element_is_numbered(element) ||
	       (element->parent && makes_children(element->parent) && length &&
		isdigit((unsigned char)element->info.name[length - 1]));
}

static uint64_t identity_hash(const struct gst_element *element)
{
	return hash_text(hash_text(1, element->info.factory),
			 has_generated_name(element) ? "" : element->info.name);
}

/*
 * A hash of what an element has in common with one that it replaces: its factory, its bin, and
 * either its name or its position in the pipeline.
 */
static uint64_t signature_of(const struct gst_element *element, struct approach approach)
{
	uint64_t hash = identity_hash(element), children = 0;
	const struct gst_element *child;

	if (element->parent)
		hash = hash_number(hash, element->parent->place->id);
	if (!has_generated_name(element))
		return hash;
	/*
	 * Which of several inputs delivers first is chance, so such an element's upstream is left
	 * out.
	 */
	if (element->parent)
		return hash_number(
			hash, element->info.traits & GST_TRAIT_MANY_SINKS ? 0 : approach.upstream);
	list_for_each(&element->children, child, sibling)
		children += child->stopped ? 0 : identity_hash(child);
	return hash_number(hash, children);
}

static struct gst_place *free_place_find(struct gst_place *place, const char *name, uint64_t hint)
{
	struct gst_place *best = NULL;
	int best_score = 0;

	for (; place; place = place->next) {
		int score = 1 + (place->hint == hint) + 2 * !strcmp(place->name, name);

		if (!place->occupant && score > best_score) {
			best = place;
			best_score = score;
		}
	}
	return best;
}

static struct gst_place *place_add(struct gst_topology *topology, uint64_t id, const char *name,
				   uint64_t signature)
{
	struct event_queue *event_queue = &topology->output->event_queue;
	struct gst_place *place, *last = table_get(&topology->signatures, signature);

	if (topology->places.count == MAX_PLACES)
		return NULL;
	place = event_queue_allocate(event_queue, &topology->places, id,
				     sizeof(*place) + strlen(name) + 1);
	if (!place)
		return NULL;
	place->id = id;
	memcpy(place->name, name, strlen(name) + 1);
	while (last && last->next)
		last = last->next;
	if (last)
		last->next = place;
	else
		event_queue_check(event_queue, table_put(&topology->signatures, signature, place));
	return place;
}

/*
 * Find a free place with the element's name, or add one. A name is unique only within its bin, and
 * elements that run at the same time must not share a row. So the name may get its bin's as a
 * prefix, or a suffix such as "#2".
 */
static struct gst_place *place_by_name(struct gst_topology *topology, struct gst_element *element,
				       uint64_t signature)
{
	struct gst_element *pipeline = gst_element_pipeline(element);
	uint64_t scope = element->parent ? pipeline->place->id : 1;
	bool qualified =
		element->parent && element->parent != pipeline && has_same_name(pipeline, element);
	char base[2 * NAMES_MAX_LENGTH], name[NAMES_MAX_LENGTH + 1];
	int length = snprintf(base, sizeof(base), "%s%s%s",
			      qualified ? element->parent->place->name : "", qualified ? "/" : "",
			      element->info.name);

	for (int n = 1;; n++) {
		struct gst_place *place;

		if (n > 1)
			snprintf(base + length, sizeof(base) - length, "#%d", n);
		names_fit(name, base, strlen(base));
		place = table_get(&topology->places, hash_text(scope, name));
		if (!place)
			return place_add(topology, hash_text(scope, name), name, signature);
		if (!place->occupant)
			return place;
	}
}

static bool was_created_before(const struct gst_element *a, const struct gst_element *b)
{
	size_t a_length = strlen(a->info.name), b_length = strlen(b->info.name);

	return a_length != b_length ? a_length < b_length : strcmp(a->info.name, b->info.name) < 0;
}

/* Among the siblings of the same kind that have no place yet, the one that was created first. */
static struct gst_element *first_created_sibling(struct gst_element *element)
{
	struct gst_element *first = element, *sibling;

	list_for_each(&element->parent->children, sibling, sibling)
		if (!sibling->place && !sibling->stopped && was_created_before(sibling, first) &&
		    identity_hash(sibling) == identity_hash(element))
			first = sibling;
	return first;
}

static void place_take_one(struct gst_topology *topology, struct gst_element *element,
			   struct approach approach)
{
	uint64_t signature = signature_of(element, approach);
	uint64_t hint = hash_text(approach.hint, element->info.uri);
	struct gst_place *place = free_place_find(table_get(&topology->signatures, signature),
						  element->info.name, hint);

	element->place = place = place ?: place_by_name(topology, element, signature);
	if (place && !element->stopped) {
		place->occupant = element;
		place->hint = hint;
	}
}

static bool place_take(struct gst_topology *topology, struct gst_element *element,
		       struct approach approach)
{
	if (element->place)
		return true;
	/* A bin that has its place may since have been put in another. */
	if (element->parent && (!place_take(topology, element->parent, approach) ||
				!place_take(topology, gst_element_pipeline(element), approach)))
		return false;
	/*
	 * Sources take their places in the order in which they were created, and not in that of
	 * their first frames.
	 */
	while (!element->place) {
		struct gst_element *next = element->parent && !approach.upstream ?
						   first_created_sibling(element) :
						   element;

		place_take_one(topology, next, approach);
		if (!next->place)
			return false;
	}
	return true;
}

const char *gst_place_name(struct gst_topology *topology, struct gst_element *element)
{
	return place_take(topology, element, (struct approach){ 0 }) ? element->place->name :
								       element->info.name;
}

void gst_place_leave(struct gst_element *element)
{
	if (element->place && element->place->occupant == element)
		element->place->occupant = NULL;
}

static uint32_t stage_add(struct gst_topology *topology, struct gst_element *element,
			  const char *module, const char *process, uint32_t flags)
{
	return event_queue_domain_stage(
		&topology->output->event_queue,
		element->info.traits & GST_TRAIT_PROBED ? DOMAIN_BPF : DOMAIN_MEMORY,
		gst_place_name(topology, gst_element_pipeline(element)), module, process, flags);
}

void gst_pipeline_emit_fact(struct gst_topology *topology, struct gst_element *pipeline,
			    enum fact fact, int64_t time)
{
	struct event event =
		gst_event(topology->output, EVENT_FACT, gst_element_overall(topology, pipeline));

	event.fact = fact;
	event.time = time;
	event.flags = EVENT_NO_STREAM;
	event_queue_add(&topology->output->event_queue, event);
}

/*
 * Emit the pipeline's FACT_STARTED. This waits until one of its elements has a stage, since the
 * pipeline has no place before that.
 */
static void pipeline_emit_start(struct gst_topology *topology, struct gst_element *element)
{
	struct gst_element *pipeline = gst_element_pipeline(element);

	if (pipeline->has_stages || pipeline->halted)
		return;
	pipeline->has_stages = true;
	gst_pipeline_emit_fact(topology, pipeline, FACT_STARTED,
			       pipeline->from_start ? pipeline->first_seen : topology->output->now);
}

void gst_element_name_stage(struct gst_topology *topology, struct gst_element *element,
			    const struct gst_pad *upstream, uint32_t stream)
{
	struct gst_element *row = gst_element_row(element);
	struct gst_element *maker = gst_element_maker(row, gst_element_pipeline(row));
	struct gst_place *from = upstream ? gst_element_row(upstream->element)->place : NULL;
	struct event_queue *event_queue = &topology->output->event_queue;
	uint32_t behaviour = element->behaviour.flags, flags = STAGE_OWN_TIME | STAGE_TRACKED;
	enum gst_role role = element->behaviour.role;

	if (from)
		place_take(topology, row,
			   (struct approach){ from->id, hash_text(stream + 1, upstream->name) });
	if (role == GST_ROLE_SOURCE && behaviour & GST_BEHAVIOUR_WAITS &&
	    !(behaviour & GST_BEHAVIOUR_MAY_WAIT))
		flags |= STAGE_UNLINKED;
	if (element->info.traits & GST_TRAIT_HIDES_DROPS)
		flags |= STAGE_HIDES_DROPS;
	if (role == GST_ROLE_MIXER || role == GST_ROLE_MUXER)
		flags |= STAGE_AWAITS_INPUT;
	element->stage = stage_add(topology, element, gst_place_name(topology, row),
				   role == GST_ROLE_QUEUE ? NAMES_QUEUE_PROCESS : "PROCESS", flags);
	if (element->stage != EVENT_QUEUE_NO_STAGE)
		event_queue_check(
			event_queue,
			names_describe_stage(event_queue->names, element->stage,
					     row->info.factory[0] ? row->info.factory : NULL,
					     maker ? gst_place_name(topology, maker) : NULL));
	if (flags & STAGE_HIDES_DROPS)
		gst_element_flag(topology, element, STAGE_HIDES_DROPS);
	pipeline_emit_start(topology, element);
}

void gst_element_flag(struct gst_topology *topology, struct gst_element *element, uint32_t flags)
{
	event_queue_flag(&topology->output->event_queue, gst_element_stage(topology, element),
			 flags);
	if (flags & STAGE_HIDES_DROPS)
		event_queue_flag(&topology->output->event_queue,
				 gst_element_overall(topology, element), STAGE_HIDES_DROPS);
}

uint32_t gst_element_extra_stage(struct gst_topology *topology, struct gst_element *element,
				 const char *module, const char *process)
{
	return stage_add(topology, element,
			 module ?: gst_place_name(topology, gst_element_row(element)), process,
			 STAGE_OWN_TIME | STAGE_TRACKED);
}

uint32_t gst_element_overall(struct gst_topology *topology, struct gst_element *element)
{
	if (unlikely(element->overall == GST_STAGE_UNNAMED))
		element->overall =
			stage_add(topology, element, NULL, NAMES_OVERALL_PROCESS, STAGE_TRACKED);
	return element->overall;
}

void gst_places_release(struct gst_topology *topology)
{
	table_free_all(&topology->places);
	table_release(&topology->signatures);
}
