// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/filter.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "interpret/ffmpeg/route.h"

#define MAX_ENDS 1024
/* Twice the frames that the ffmpeg command queues for a graph. */
#define MAX_PASSED 16

struct sink {
	struct routes routes;
	struct station *station; /* that of its latest frame */
	uint32_t giver;
	uint64_t pictures, last_data;
	unsigned int passed; /* frames before it had a stage */
};

static void *filter_end(struct table *ends, const struct lineage *lineage, uint64_t address,
			size_t size)
{
	void *end = table_get(ends, address);

	if (end || ends->count == MAX_ENDS)
		return end;
	return outlet_allocate(lineage->shared->outlet, ends, address, size);
}

static struct inlet *filter_inlet(struct filter *filter, const struct lineage *lineage,
				  uint64_t address)
{
	return filter_end(&filter->inlets, lineage, address, sizeof(struct inlet));
}

static void sink_connect(struct sink *sink, struct filter *filter, struct lineage *lineage,
			 const struct ffmpeg_call *call)
{
	const struct node *end = table_get(&filter->topology.nodes, call->object);
	struct routes *routes = &sink->routes;

	for (struct node *source = topology_routes(&filter->topology, call->object); source;
	     source = source->next_route) {
		if (array_reserve(routes->all, routes->capacity, routes->count + 1)) {
			lineage->shared->outlet->error = -ENOMEM;
			return;
		}
		routes->all[routes->count++] = (struct route){
			.inlet = node_generates(source) ?
					 NULL :
					 filter_inlet(filter, lineage, source->filter.object),
			.mixer = source->mixer,
			.traits = source->route_traits,
			.ticks = node_tick(end) / node_tick(source),
			.astray = !filter->whole,
		};
	}
}

static uint32_t mixer_stream(struct node *mixer, struct ffmpeg_shared *shared)
{
	if (!mixer->named)
		mixer->stream =
			outlet_stream(shared->outlet, "%s%u", mixer->filter.name, shared->mixes++);
	mixer->named = true;
	return mixer->stream;
}

/* Gives whether the stream is known. */
static bool match_origin(struct match match, struct lineage *lineage, struct origin *origin)
{
	const struct inlet *inlet = match.route ? match.route->inlet : NULL;
	bool named = inlet && inlet->named;

	*origin = (struct origin){ .stage = named ? inlet->latest.stage : OUTLET_NO_STAGE,
				   .stream = named ? inlet->latest.stream : 0,
				   .key = lineage->spare_key++,
				   .nameless = inlet && inlet->latest.nameless };
	if (match.route && match.route->mixer) {
		origin->stream = mixer_stream(match.route->mixer, lineage->shared);
		origin->since = match.frame ? match.frame->origin.since : 0;
		origin->nameless = false;
		return true;
	}
	if (match.frame && match.frame->named)
		*origin = match.frame->origin;
	return named;
}

/* A repeat of a picture is the same picture to an encoder, since it has the same buffer. */
static uint64_t sink_number(struct sink *sink, const struct lineage *lineage,
			    const struct ffmpeg_call *call, bool repeated)
{
	const struct origin *earlier;

	for (size_t back = 0; repeated && (earlier = lineage_next(lineage, call, &back));)
		if (earlier->giver == sink->giver)
			return earlier->ordinal;
	return ++sink->pictures;
}

static void sink_emit(const struct sink *sink, const struct lineage *lineage,
		      const struct inlet_frame *frame, struct event end)
{
	if (frame)
		station_emit(sink->station, lineage,
			     (struct event){ .time = frame->time,
					     .key = end.key,
					     .thread = frame->thread,
					     .kind = EVENT_BEGIN });
	end.kind = EVENT_END;
	end.flags = frame ? 0 : EVENT_UNTIMED;
	station_emit(sink->station, lineage, end);
}

static void filter_output(struct filter *filter, struct sink *sink, struct lineage *lineage,
			  const struct ffmpeg_call *call)
{
	struct match match = routes_match(&sink->routes, call, filter->whole);
	bool repeated =
		match.frame ? match.frame->taken & sink->routes.bit : call->data == sink->last_data;
	int64_t work = filter->work;
	struct origin origin;
	bool named = match_origin(match, lineage, &origin);

	filter->work = 0;
	/* What was under way when the probes went in has no name yet. */
	if (!named && (origin.nameless ||
		       (!sink->station && !filter->whole && sink->passed++ < MAX_PASSED))) {
		routes_lose(&sink->routes);
		lineage_add(lineage, call, (struct origin){ .nameless = true });
		return;
	}
	if (!named || !sink->station || sink->station->stream != origin.stream)
		sink->station =
			station_get(lineage, sink, "filter", call->media, named ? &origin : NULL);
	if (!sink->station)
		return;
	routes_advance(&sink->routes, match, sink->station, lineage, call);
	sink_emit(sink, lineage, match.frame,
		  (struct event){ .time = call->end,
				  .key = origin.key,
				  .work = work,
				  .thread = call->thread });
	origin.stream = sink->station->stream;
	origin.stage = sink->station->stage;
	sink->last_data = call->data;
	origin.drops += sink->station->drops;
	origin.giver = sink->giver;
	origin.ordinal = sink_number(sink, lineage, call, repeated);
	lineage_add(lineage, call, origin);
}

static void filter_take_output(struct filter *filter, struct lineage *lineage,
			       const struct ffmpeg_call *call)
{
	struct sink *sink = filter_end(&filter->sinks, lineage, call->object, sizeof(*sink));

	if (!sink)
		return;
	if (!sink->giver) {
		sink->giver = ++lineage->givers;
		sink->routes.bit = 1ULL << filter->sinks.count % 64;
	}
	if (call->result >= 0 && !sink->routes.count)
		sink_connect(sink, filter, lineage, call);
	if (call->result >= 0)
		filter_output(filter, sink, lineage, call);
	else if (call->result == FFMPEG_END_OF_FILE)
		routes_finish(&sink->routes, lineage, call);
}

static void filter_lose(struct filter *filter)
{
	struct inlet *inlet;
	struct sink *sink;

	table_for_each(&filter->inlets, inlet)
		inlet->oldest = inlet->count;
	table_for_each(&filter->sinks, sink)
		routes_lose(&sink->routes);
	filter->whole = false;
	filter->work = 0;
}

void filter_take(struct filter *filter, struct lineage *lineage, const struct ffmpeg_call *call)
{
	struct inlet *inlet;
	struct sink *sink;

	if (filter->lost != call->lost)
		filter_lose(filter);
	filter->lost = call->lost;
	filter->whole |= call->function == FFMPEG_CONFIGURE;
	filter->work += call->end - call->begin;
	if (call->function == FFMPEG_FILTER_OUT) {
		filter_take_output(filter, lineage, call);
	} else if (call->function == FFMPEG_FILTER_IN && call->data && call->result >= 0) {
		inlet = filter_inlet(filter, lineage, call->object);
		if (inlet)
			inlet_add(inlet, lineage, call, topology_reorders(&filter->topology));
	} else if (call->function == FFMPEG_FILTER_RUN && call->result == FFMPEG_END_OF_FILE) {
		table_for_each(&filter->sinks, sink)
			routes_finish(&sink->routes, lineage, call);
	}
}

void filter_free(struct filter *filter, struct lineage *lineage)
{
	struct inlet *inlet;
	struct sink *sink;

	if (!filter)
		return;
	table_for_each(&filter->inlets, inlet)
		inlet_free(inlet);
	table_for_each(&filter->sinks, sink) {
		stations_close(lineage, sink);
		free(sink->routes.all);
		free(sink);
	}
	table_release(&filter->inlets);
	table_release(&filter->sinks);
	topology_release(&filter->topology);
	free(filter);
}
