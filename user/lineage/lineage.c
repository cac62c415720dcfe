// SPDX-License-Identifier: MIT
#include "lineage/lineage.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "lineage/links.h"
#include "lineage/pairing.h"
#include "lineage/settling.h"

int lineage_init(struct lineage *lineage, const struct names *names, struct window window,
		 uint32_t history_length, struct lineage_owner owner)
{
	lineage->names = names;
	lineage->window = window;
	lineage->owner = owner;
	lineage->missing_limit = MAX_MISSING;
	lineage->last_time = INT64_MIN;
	lineage->reach = INT64_MAX;
	for (size_t origin = 0; origin < ARRAY_SIZE(lineage->gap_until); origin++)
		for (size_t domain = 0; domain < DOMAIN_COUNT; domain++)
			lineage->gap_until[origin][domain] = INT64_MIN;
	return history_init(&lineage->history, history_length);
}

void lineage_release(struct lineage *lineage)
{
	links_free(lineage->links);
	history_release(&lineage->history);
	frames_release(&lineage->frames);
	table_free_all(&lineage->sites);
	free(lineage->streams);
	stage_graph_release(&lineage->graph);
}

int lineage_follow_names(struct lineage *lineage)
{
	const struct names *names = lineage->names;
	size_t edge = lineage->graph.declared_count;
	bool revised = lineage->graph.revision != names->revision;
	struct site *site;

	if (stage_graph_follow(&lineage->graph, names) ||
	    array_reserve(lineage->streams, lineage->stream_capacity, names->stream_count))
		return -ENOMEM;
	for (; lineage->stream_count < names->stream_count; lineage->stream_count++)
		lineage->streams[lineage->stream_count].highest_key = INT64_MIN;
	if (revised)
		table_for_each(&lineage->sites, site)
			site_follow_graph(lineage, site);
	for (; edge < names->edge_count; edge++)
		for (site = lineage->graph.vertices[names->edges[edge].to]->sites; site;
		     site = site->next_of_stage)
			site_follow_graph(lineage, site);
	return 0;
}

static void take_gap(struct lineage *lineage, const struct event *event)
{
	int64_t *gap_until = lineage->gap_until[event->origin];

	for (uint32_t domain = 0; domain < DOMAIN_COUNT; domain++)
		if (domain == event->domain || domain == DOMAIN_ALL || event->domain == DOMAIN_ALL)
			gap_until[domain] = MAX(gap_until[domain], MAX(event->time, event->until));
}

static void take_end(struct lineage *lineage, struct site *site, const struct event *event)
{
	struct visit visit;
	struct frame *frame = pairing_end_plainly(lineage, site, event, &visit) ?:
				      pairing_end(lineage, site, event, &visit);

	pairing_close(lineage, site, frame, event);
}

static int take_visit_event(struct lineage *lineage, const struct event *event)
{
	struct site *site;
	struct visit visit;
	int64_t ready;
	int err = site_find(lineage, event, &site);

	if (err)
		return err;
	if (event->kind == EVENT_BEGIN)
		return pairing_begin(lineage, site, event, &ready) ? 0 : -ENOMEM;
	if (event->kind == EVENT_END)
		take_end(lineage, site, event);
	else if (event->kind == EVENT_SPAN)
		pairing_span(lineage, site, event, &visit);
	else
		pairing_drop(lineage, site, event, &visit);
	return 0;
}

int lineage_take(struct lineage *lineage, const struct event *event)
{
	lineage->last_time = MAX(lineage->last_time, event->time);
	if (event_is_about_visit(event))
		return take_visit_event(lineage, event);
	if (event->kind == EVENT_CLOSE)
		pairing_close_stream(lineage, event);
	else if (event->kind == EVENT_GAP)
		take_gap(lineage, event);
	else if (event_is_link(event) && lineage->history.length)
		return links_take(lineage, event);
	return 0;
}

int lineage_advance(struct lineage *lineage, int64_t now)
{
	settle_until(lineage, time_shift(now, -SETTLING_TIME));
	return lineage->status;
}

int lineage_settle(struct lineage *lineage)
{
	settle_until(lineage, INT64_MAX);
	return lineage->status;
}

int64_t lineage_reach(struct lineage *lineage)
{
	int64_t reach = lineage->reach;

	for (uint32_t i = 1; i <= lineage->frames.used; i++) {
		const struct frame *frame = &lineage->frames.pool[i];

		if (frame->list && !frame_is_missing(frame))
			reach = MIN(reach, frame->begin);
	}
	lineage->reach = INT64_MAX;
	return reach;
}
