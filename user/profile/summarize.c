// SPDX-License-Identifier: MIT
#include "profile/summarize.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/nested_spans.h"
#include "profile/role.h"
#include "profile/stack_tally.h"

/*
 * The module under which a pipeline's stages stand if they have none, and are not the overall one.
 */
#define PIPELINE_MODULE "(pipeline)"

static int by_name(const void *left, const void *right)
{
	const struct stream_summary *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

static int streams_fill(struct process_summary *process, const struct profile *profile,
			const struct stage *stage)
{
	const struct stream_row *stream_row;

	process->streams = calloc(stage->stream_rows.count + 1, sizeof(*process->streams));
	if (!process->streams)
		return -ENOMEM;
	table_for_each(&stage->stream_rows, stream_row) {
		struct stream_summary *stream = &process->streams[process->stream_count];

		stream->name = profile->names->streams[stream_row->stream];
		stream_row_figures(profile, stream_row, &stream->figures);
		if (stream_row->expected.in_window || figures_are_used(&stream->figures))
			process->stream_count++;
	}
	return 0;
}

static int process_fill(struct process_summary *process, const struct profile *profile,
			const struct node *node)
{
	*process = (struct process_summary){ .name = node->name->process,
					     .stage = node->id,
					     .flags = node->name->flags,
					     .factory = node->name->factory,
					     .bin = node->name->bin,
					     .origin = node->name->origin,
					     .role = node->role,
					     .figures = node->figures };
	if (node->stage == &profile->nested_stage ? nested_spans_streams(profile->nested, process) :
						    streams_fill(process, profile, node->stage))
		return -ENOMEM;
	qsort(process->streams, process->stream_count, sizeof(*process->streams), by_name);
	return 0;
}

static const struct node *overall_among(struct node **nodes, size_t count)
{
	const struct node *overall = NULL;

	for (size_t i = 0; i < count; i++)
		if (!nodes[i]->name->module &&
		    (!overall || !strcmp(nodes[i]->name->process, NAMES_OVERALL_PROCESS)))
			overall = nodes[i];
	return overall;
}

static bool is_row(const struct node *node, const struct node *overall)
{
	return node != overall && !(node->name->flags & STAGE_GAUGE) &&
	       (node->stage->stream_rows.count || !(node->name->flags & STAGE_IF_USED));
}

static bool has_row(struct node **nodes, size_t count, const struct node *overall)
{
	while (count && !is_row(nodes[count - 1], overall))
		count--;
	return count;
}

static int gauges_fill(struct pipeline_summary *pipeline, struct node **nodes, size_t count)
{
	pipeline->gauges = calloc(count, sizeof(*pipeline->gauges));
	if (!pipeline->gauges)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct gauge_summary *gauge = &pipeline->gauges[pipeline->gauge_count];

		gauge->name = nodes[i]->name->module ?: PIPELINE_MODULE;
		gauge->unit = nodes[i]->name->process;
		gauge->stage = nodes[i]->id;
		pipeline->gauge_count += gauge_summarize(&nodes[i]->stage->gauge, gauge);
	}
	return 0;
}

static int module_fill(struct module_summary *module, const struct profile *profile,
		       struct node **nodes, size_t count, const struct node *overall)
{
	int err = 0;

	module->name = nodes[0]->name->module ?: PIPELINE_MODULE;
	module->processes = calloc(count, sizeof(*module->processes));
	if (!module->processes)
		return -ENOMEM;
	for (size_t i = 0; i < count && !err; i++)
		if (is_row(nodes[i], overall))
			err = process_fill(&module->processes[module->process_count++], profile,
					   nodes[i]);
	return err;
}

static int pipeline_fill(struct pipeline_summary *pipeline, const struct profile *profile,
			 struct node **nodes, size_t count)
{
	const struct node *overall = overall_among(nodes, count);
	size_t length;
	int err = 0;

	pipeline->name = nodes[0]->name->pipeline;
	pipeline->modules = calloc(count, sizeof(*pipeline->modules));
	if (!pipeline->modules)
		return -ENOMEM;
	for (size_t i = 0; i < count && !err; i += length) {
		for (length = 1; i + length < count; length++)
			if (nodes[i + length]->module_rank != nodes[i]->module_rank)
				break;
		if (has_row(nodes + i, length, overall))
			err = module_fill(&pipeline->modules[pipeline->module_count++], profile,
					  nodes + i, length, overall);
	}
	err = err ?: gauges_fill(pipeline, nodes, count);
	if (err || !overall)
		return err;
	pipeline->overall = calloc(1, sizeof(*pipeline->overall));
	return pipeline->overall ? process_fill(pipeline->overall, profile, overall) : -ENOMEM;
}

static int summary_fill(struct summary *summary, const struct profile *profile,
			const struct graph *graph)
{
	size_t length;
	int err = 0;

	summary->pipelines = calloc(graph->count + 1, sizeof(*summary->pipelines));
	if (!summary->pipelines)
		return -ENOMEM;
	for (size_t i = 0; i < graph->count && !err; i += length) {
		length = graph_pipeline_length(graph, i);
		err = pipeline_fill(&summary->pipelines[summary->pipeline_count++], profile,
				    graph->order + i, length);
	}
	if (!err && profile->nested)
		err = nested_spans_trees(profile->nested, summary);
	if (!err && profile->stacks)
		err = stack_tally_summarize(profile->stacks, profile->names, summary);
	return err;
}

int graph_summarize(struct graph *graph, const struct profile *profile, struct summary *summary)
{
	*summary = (struct summary){ .events = profile->events,
				     .lost_events = profile->lost_events,
				     .pauses = profile->pauses,
				     .probe_gaps = profile->probe_gaps,
				     .uncounted_gaps = profile->uncounted_gaps };
	return graph_build(graph, profile)		 ?:
		       roles_find(graph, profile->names) ?:
							   summary_fill(summary, profile, graph);
}

int profile_summarize(const struct profile *profile, struct summary *summary)
{
	struct graph graph;
	int err = graph_summarize(&graph, profile, summary);

	graph_release(&graph);
	if (err)
		summary_release(summary);
	return err;
}
