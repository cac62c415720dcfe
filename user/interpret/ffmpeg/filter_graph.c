// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/filter_graph.h"

#include <stdlib.h>

#include "base/array.h"
#include "interpret/ffmpeg/filter_chain.h"

#define MAX_ENDS 1024
/* Twice the frames that the ffmpeg command queues for a graph. */
#define MAX_PASSED 16

struct buffer_sink {
	struct filter_chains chains;
	struct stage_row *row; /* that of its latest frame */
	char filters[128];
	uint64_t last_data;
	unsigned int passed; /* frames that were ignored before it had a row */
	uint8_t media;
	bool connected;
	bool has_output;
};

static struct buffer_source *graph_source(struct filter_graph *graph, uint64_t address)
{
	struct buffer_source *source = table_get(&graph->sources, address);

	if (source || graph->sources.count == MAX_ENDS)
		return source;
	return event_queue_allocate(graph->context->event_queue, &graph->sources, address,
				    sizeof(*source));
}

static bool chains_have_source(const struct filter_chains *chains,
			       const struct buffer_source *source)
{
	for (size_t i = 0; i < chains->count; i++)
		if (chains->all[i].source == source)
			return true;
	return false;
}

static void sink_add_chains(struct buffer_sink *sink, struct filter_graph *graph,
			    struct filter_node *end, bool sides)
{
	struct filter_chains *chains = &sink->chains;

	for (struct filter_node *node = topology_sources(&graph->topology, end, sides); node;
	     node = node->next_source) {
		struct buffer_source *source =
			node_generates(node) ? NULL : graph_source(graph, node->filter.head.object);
		size_t at = chains->count + chains->side_count;

		if (sides && (!source || chains_have_source(chains, source)))
			continue;
		if (!event_queue_check(graph->context->event_queue,
				       array_reserve(chains->all, chains->capacity, at + 1)))
			return;
		chains->all[at] = (struct filter_chain){ .source = source,
							 .mixer = node->mixer,
							 .traits = node->chain_traits,
							 .resamplers = node->resamplers,
							 .source_tick = node_tick(node),
							 .sink_tick = node_tick(end),
							 .missed_outputs = !graph->saw_all ||
									   sink->has_output };
		++*(sides ? &chains->side_count : &chains->count);
	}
}

static struct buffer_sink *graph_sink(struct filter_graph *graph, uint64_t address)
{
	struct buffer_sink *sink = table_get(&graph->sinks, address);
	struct event_queue *event_queue = graph->context->event_queue;
	struct filter_node *end;

	if (!sink) {
		struct sink_totals *totals =
			graph->sinks.count < MAX_ENDS ?
				event_queue_allocate(event_queue, NULL, 0, sizeof(*totals)) :
				NULL;

		sink = totals ? event_queue_allocate(event_queue, &graph->sinks, address,
						     sizeof(*sink)) :
				NULL;
		if (!sink) {
			free(totals);
			return NULL;
		}
		*totals = (struct sink_totals){ .references = 1, .saw_all = graph->saw_all };
		sink->chains.totals = totals;
		sink->chains.bit = 1ULL << graph->sinks.count % 64;
	}
	end = sink->connected || !graph->topology.complete ?
		      NULL :
		      table_get(&graph->topology.nodes, address);
	if (end) {
		sink->connected = true;
		sink->media = end->filter.head.media;
		sink_add_chains(sink, graph, end, false);
		sink_add_chains(sink, graph, end, true);
		topology_describe(&graph->topology, end, sink->filters, sizeof(sink->filters));
	}
	return sink;
}

/*
 * Fill in @origin for an unidentified frame that comes out by @chain, which may be NULL. Returns
 * whether its stream is known.
 */
static bool chain_origin(const struct filter_chain *chain, struct context *context,
			 struct origin *origin)
{
	const struct buffer_source *source = chain ? chain->source : NULL;
	struct filter_node *mixer = chain ? chain->mixer : NULL;
	bool named = source && source->named;

	*origin = (struct origin){
		.frame = context_spare_frame(context, named ? source->latest.frame.stream : 0),
		.stage = named ? source->latest.stage : EVENT_QUEUE_NO_STAGE,
		.nameless = !mixer && source && source->latest.nameless,
	};
	if (mixer && !mixer->named)
		mixer->stream = stage_rows_spare_stream(context, mixer->filter.name, JOB_FILTER);
	if (mixer) {
		mixer->named = true;
		origin->frame.stream = mixer->stream;
	}
	return named || mixer;
}

static struct stage_row *sink_row(struct buffer_sink *sink, struct filter_graph *graph,
				  const struct call *call, const struct origin *origin)
{
	struct row_owner owner = { sink, JOB_FILTER, 0, sink->filters, 0 };

	if (!sink->row ||
	    (origin ? sink->row->stream != origin->frame.stream : !sink->row->unnamed))
		sink->row = stage_row_get(graph->context, owner, call, origin);
	graph->row = sink->row ?: graph->row;
	return sink->row;
}

/* The row of an output that has given nothing yet, if one of its chains has had a frame. */
static struct stage_row *sink_first_row(struct buffer_sink *sink, struct filter_graph *graph,
					const struct call *call)
{
	struct filter_chain *chain = sink->chains.all;
	struct call as_output = *call;
	struct origin origin;

	as_output.media = sink->media;
	for (size_t i = 0; !sink->row && !sink->has_output && i < sink->chains.count;
	     i++, chain++) {
		bool named;

		if (!chain->source || !chain->source->count)
			continue;
		named = chain_origin(chain, graph->context, &origin);
		if (!named && !graph->saw_all)
			continue;
		sink_row(sink, graph, &as_output, named ? &origin : NULL);
		if (sink->media == FFMPEG_VIDEO && sink->chains.count == 1)
			chain->row = sink->row;
	}
	return sink->row;
}

struct stage_row *filter_graph_main_row(struct filter_graph *graph, const struct call *call)
{
	for (size_t i = 0; !graph->row && i < graph->topology.nodes.count; i++) {
		const struct filter_node *node = graph->topology.order[i];
		struct buffer_sink *sink =
			node_is_sink(node) ? graph_sink(graph, node->filter.head.object) : NULL;

		if (sink)
			sink_first_row(sink, graph, call);
	}
	return graph->row;
}

/*
 * The picture's number at this sink. A repeat keeps the number of the original, since it has the
 * same buffer and an encoder cannot tell the two apart.
 */
static uint64_t sink_number_picture(struct buffer_sink *sink, const struct context *context,
				    const struct call *call, bool repeated)
{
	const struct handoff *earlier = NULL;

	while (repeated && (earlier = handoffs_next(&context->handoffs, call, earlier)))
		if (earlier->sink == sink->chains.totals)
			return earlier->picture;
	return ++sink->chains.totals->pictures;
}

static void sink_hand_off(struct buffer_sink *sink, struct context *context,
			  const struct call *call, struct origin origin, bool repeated)
{
	uint64_t picture = sink_number_picture(sink, context, call, repeated);
	struct handoff *handoff = context_hand_off(context, call, origin, sink->chains.totals);

	if (handoff) {
		handoff->picture = picture;
		handoff->drops = sink->chains.totals->drops;
	}
	sink->last_data = call->item.data;
}

static void sink_output(struct buffer_sink *sink, struct filter_graph *graph,
			const struct call *call)
{
	struct match match = filter_chains_match(&sink->chains, call, graph->saw_all);
	const struct source_frame *frame = match.frame;
	struct event end = { .time = call->end,
			     .work = graph->work,
			     .thread = call->thread,
			     .kind = EVENT_END,
			     .flags = frame ? 0 : EVENT_UNTIMED };
	struct origin origin;
	bool named = chain_origin(match.chain, graph->context, &origin);

	graph->work = 0;
	sink->has_output = true;
	if (frame && frame->named && match.chain->mixer)
		origin.since = frame->origin.since;
	else if (frame && frame->named)
		origin = frame->origin;
	/* A frame that was under way when the recording began has no known stream. */
	if (!named &&
	    (origin.nameless || (!sink->row && !graph->saw_all && sink->passed++ < MAX_PASSED))) {
		filter_chains_lose(&sink->chains);
		context_hand_off(graph->context, call, (struct origin){ .nameless = true }, NULL);
		return;
	}
	if (!sink_row(sink, graph, call, named ? &origin : NULL))
		return;
	origin.frame.stream = sink->row->stream;
	origin.stage = sink->row->stage;
	if (frame)
		stage_row_mark(sink->row, origin.frame, EVENT_BEGIN, frame->time, frame->thread);
	filter_chains_advance(&sink->chains, match, sink->row, origin.frame, call, graph->saw_all);
	/* Regrouped audio comes out in several parts, which are not repeats. */
	if (match.repeated && call->media == FFMPEG_VIDEO)
		end.flags |= EVENT_REPEATED;
	stage_row_emit(sink->row, origin.frame, end);
	sink_hand_off(sink, graph->context, call, origin,
		      match.repeated || (!frame && call->item.data == sink->last_data));
}

static void sink_finish(struct buffer_sink *sink, struct filter_graph *graph,
			const struct call *call)
{
	if (sink_first_row(sink, graph, call) && graph->row == sink->row) {
		stage_row_work(sink->row, graph->work, call);
		graph->work = 0;
	}
	filter_chains_finish(&sink->chains, call);
}

void filter_graph_enter(struct filter_graph *graph, const struct call *call)
{
	struct context *context = graph->context;

	graph->offered = call->item.data ? graph_source(graph, call->object) : NULL;
	if (call->item.data && !graph->offered)
		context_lose(context, call);
	if (graph->offered &&
	    !event_queue_check(context->event_queue,
			       buffer_source_add(graph->offered, call,
						 handoffs_find(&context->handoffs, call),
						 topology_reorders(&graph->topology))))
		graph->offered = NULL;
}

void filter_graph_return(struct filter_graph *graph, const struct call *call)
{
	struct buffer_sink *sink =
		call->function == FFMPEG_FILTER_OUT ? graph_sink(graph, call->object) : NULL;

	if (call->function == FFMPEG_FILTER_OUT && call->result >= 0 && !sink)
		context_lose(graph->context, call);
	graph->work += call->end - call->begin;
	if (graph->offered && call->result < 0)
		buffer_source_take_back(graph->offered);
	graph->offered = NULL;
	/* Frames may still wait in the outputs of a graph that has ended. */
	if (sink && call->result >= 0)
		sink_output(sink, graph, call);
	else if (sink && (call->result == FFMPEG_END_OF_FILE || graph->ended))
		sink_finish(sink, graph, call);
	graph->ended |= call->function == FFMPEG_FILTER_RUN && call->result == FFMPEG_END_OF_FILE;
}

void filter_graph_lose(struct filter_graph *graph)
{
	struct buffer_source *source;
	struct buffer_sink *sink;

	table_for_each(&graph->sources, source)
		source->oldest = source->count;
	table_for_each(&graph->sinks, sink)
		filter_chains_lose(&sink->chains);
	graph->saw_all = false;
	graph->work = 0;
}

void filter_graph_release(struct filter_graph *graph, const struct call *call)
{
	struct buffer_source *source;
	struct buffer_sink *sink;

	table_for_each(&graph->sinks, sink) {
		sink_first_row(sink, graph, call);
		if (graph->ended)
			filter_chains_finish(&sink->chains, call);
		filter_chains_stop(&sink->chains, call, sink->row && sink->row == graph->shown_row);
	}
	table_for_each(&graph->sinks, sink) {
		stage_rows_close(graph->context, sink);
		sink_totals_put(sink->chains.totals);
		free(sink->chains.all);
		free(sink);
	}
	table_for_each(&graph->sources, source)
		buffer_source_free(source);
	table_release(&graph->sources);
	table_release(&graph->sinks);
	topology_release(&graph->topology);
}
