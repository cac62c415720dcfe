// SPDX-License-Identifier: MIT
#include "analysis/gc_pauses.h"

#include <string.h>

#include "base/units.h"

/* A pause is worth mentioning once it lasts this many frame periods. */
#define FELT_PERIODS 2

#define ADVICE \
	"Call gc.freeze() once the models and tables are loaded, so that the collector passes over them, or raise gc.set_threshold()."

static bool node_is_in(const struct node *node, const char *pipeline)
{
	return pipeline && !strcmp(node->name->pipeline, pipeline);
}

/* In ms: the time between two frames of one stream, at its pipeline's first stage. */
static double pipeline_period(const struct graph *graph, const char *pipeline)
{
	for (size_t i = 0; i < graph->count; i++) {
		const struct node *node = graph->order[i];

		if (node_is_in(node, pipeline) && node->stage->is_step && node->figures.fps > 0)
			return 1000 * (double)node->stage->stream_rows.count / node->figures.fps;
	}
	return 0;
}

static bool path_joins(const struct graph *graph, const struct path_summary *path, uint32_t stage,
		       const char *pipeline)
{
	bool has_stage = path->from.stage == stage, has_pipeline = false;

	for (size_t i = 0; i < path->part_count; i++) {
		uint32_t own = path_part_stage(&path->parts[i])->stage;

		has_stage |= own == stage;
		has_pipeline |= node_is_in(&graph->nodes[own], pipeline);
	}
	return has_stage && has_pipeline;
}

/*
 * Whether @finding should mention the collector's pauses. They make frames late, and so make queues
 * overflow, but they do not explain what limits the rate.
 */
static bool finding_feels_pauses(const struct finding *finding, const struct graph *graph,
				 const struct summary *summary, const struct node *collector)
{
	const char *pipeline = collector->name->pipeline;
	double period = pipeline_period(graph, pipeline);
	bool is_near = finding->place.pipeline && node_is_in(collector, finding->place.pipeline);

	if (!period || !(collector->figures.maximum_latency >= FELT_PERIODS * period))
		return false;
	if (finding->kind == FINDING_HEALTHY)
		return true;
	if (finding->kind != FINDING_DROPS || strcmp(finding->cause, "overflow") != 0)
		return false;
	for (size_t i = 0; i < summary->path_count && !is_near; i++)
		is_near = path_joins(graph, &summary->paths[i], finding->place.stage, pipeline);
	return is_near;
}

static void pauses_say(struct finding *finding, const struct node *collector)
{
	const struct figures *figures = &collector->figures;
	struct units_text longest = units_time(figures->maximum_latency * NS_PER_MS);

	if (figures->completed == 1)
		finding_say(finding, " The garbage collector stopped %s once, for %s.",
			    collector->name->pipeline, longest.text);
	else if (figures->completed)
		finding_say(finding, " The garbage collector stopped %s %s times, for up to %s.",
			    collector->name->pipeline, units_count(figures->completed).text,
			    longest.text);
	*finding->advice = '\0';
	finding_advise(finding, ADVICE);
}

void gc_pauses_explain(const struct graph *graph, struct summary *summary)
{
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		if (!stage_is_collector(node->name))
			continue;
		for (struct finding *finding = summary->findings;
		     finding < summary->findings + summary->finding_count; finding++)
			if ((finding->place.stage == node->id &&
			     finding->kind != FINDING_HEALTHY) ||
			    finding_feels_pauses(finding, graph, summary, node))
				pauses_say(finding, node);
	}
}
