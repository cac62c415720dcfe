// SPDX-License-Identifier: MIT
#include "analysis/latency.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/pace.h"
#include "analysis/scope.h"
#include "analysis/wait_graph.h"
#include "base/units.h"

#define SLOW_MS 250
#define FEWEST_FRAMES 5
/* A stage that holds more frames than this on average is not just working on one. */
#define HOLDS_SEVERAL 1.5

struct search {
	const struct profile *profile;
	const struct graph *graph;
	struct summary *summary;
	size_t first; /* of its findings */
	uint8_t *scope;
	struct clock_waits clock;
	unsigned int *inputs; /* by stage, those that bring it frames */
};

static const struct node *part_node(const struct search *search, const struct path_part *part)
{
	return &search->graph->nodes[path_part_stage(part)->stage];
}

static struct units_text ms_text(double ms)
{
	return units_time(ms * NS_PER_MS);
}

/* What keeps the frames in the queue at @part: the first stage that its thread waits in, or NULL.
 */
static const struct node *queue_holder(const struct search *search, const struct path_summary *path,
				       const struct path_part *part)
{
	while (++part < path->parts + path->part_count) {
		const struct node *node = part_node(search, part);

		if (search->inputs[node->id] > 1 || clock_holds(&search->clock, node))
			return node;
	}
	return NULL;
}

/* The paths of one camera to several sinks, or of several through one stage, share a finding. */
static struct finding *latency_add(struct search *search, const struct path_summary *path,
				   const struct node *node, const char *cause, int *err)
{
	struct summary *summary = search->summary;
	const struct node *sink = &search->graph->nodes[path->to.stage];
	struct finding *finding;

	for (finding = summary->findings + search->first;
	     finding < summary->findings + summary->finding_count; finding++) {
		if (finding->place.stage != node->id)
			continue;
		if (finding->stream && strcmp(finding->stream, path->stream) != 0)
			finding->stream = NULL;
		return NULL;
	}
	finding = finding_add(summary, FINDING_LATENCY, cause, search->profile->names, node->id);
	if (!finding) {
		*err = -ENOMEM;
		return NULL;
	}
	finding->from = search->graph->nodes[path->from.stage].times.first_begin;
	finding->to = sink->times.last_end;
	finding->weight = path->figures.latency / (path->figures.latency + 1000);
	finding->stream = stream_to_blame(search->profile, search->graph, node,
					  table_get(&node->stage->lanes, path->stream_id));
	finding_say(finding, "Frames take %s from %s to %s. ", ms_text(path->figures.latency).text,
		    path->from.module, path->to.module);
	return finding;
}

static void buffering_say(struct finding *finding, const struct node *node, double ms)
{
	const struct stage_facts *facts = &node->stage->facts;

	if (node->name->bin)
		finding_say(finding, "%s holds them for %s, in %s", node->name->bin,
			    ms_text(ms).text, node->name->module);
	else
		finding_say(finding, "%s holds them for %s", node->name->module, ms_text(ms).text);
	if (facts->has_segments) {
		finding_say(finding, ", until their segment is complete.");
		finding_advise(
			finding,
			"A segment ends at a key frame: shorten the key frame interval, and the segments.");
		return;
	}
	finding_say(finding, ", as %s asks",
		    node->stage->is_queue ? "its threshold" : "its latency property");
	if (facts->delay)
		finding_say(finding, " (%s)", units_time((double)facts->delay).text);
	finding_say(finding, ".");
	finding_advise(finding, "Lower that to what the %s needs.",
		       node->stage->is_queue ? "pipeline" : "network's jitter");
}

static void place_say(struct finding *finding, const struct node *node,
		      const struct path_part *part)
{
	const char *name = node->name->module;
	struct units_text time = ms_text(part->latency);

	if (!strcmp(finding->cause, "buffering")) {
		buffering_say(finding, node, part->latency);
	} else if (!strcmp(finding->cause, "clock")) {
		finding_say(finding,
			    "They wait %s for %s, which holds each until its timestamp is due.",
			    time.text, name);
		finding_advise(
			finding,
			"Look for a ts-offset, a latency that another branch declares, or timestamps that start ahead of the clock. With sync=false it does not wait.");
	} else if (!strcmp(finding->cause, "partner")) {
		finding_say(finding, "They wait %s for %s, which waits for its other inputs.",
			    time.text, name);
		finding_advise(
			finding,
			"Shorten the way of the input that comes last, or let %s go on without it.",
			name);
	} else if (!strcmp(finding->cause, "lookahead")) {
		finding_say(finding, "%s holds them for %s, and has about %.0f inside at a time.",
			    name, time.text, part->latency / 1000 * node->figures.fps);
		finding_advise(
			finding,
			"Have it look ahead less (tune=zerolatency for x264), and give it fewer frame threads.");
	} else {
		finding_say(finding, "They wait %s %s %s, though no stage is the limit now.",
			    time.text, part->label.module ? "in" : "in front of", name);
		finding_advise(
			finding,
			"What has once piled up there stays, while frames leave as fast as they come. Make the queue shorter, or leaky.");
	}
}

/* Gives the cause, or NULL if the stage just takes that long over a frame. *@node may move on. */
static const char *part_cause(const struct search *search, const struct path_summary *path,
			      const struct path_part *part, const struct node **node)
{
	const struct stage_facts *facts = &(*node)->stage->facts;
	bool waits = !part->label.module || (*node)->stage->is_queue || node_is_source(*node);

	if (part->label.module &&
	    (facts->has_segments ||
	     (facts->buffers &&
	      (!facts->delay || part->latency * NS_PER_MS < 2 * (double)facts->delay))))
		return "buffering";
	if (waits || facts->buffers) {
		const struct node *holder = queue_holder(search, path, part);

		if (!holder)
			return "backlog";
		*node = holder;
	}
	if (clock_holds(&search->clock, *node))
		return "clock";
	if (search->inputs[(*node)->id] > 1)
		return "partner";
	if (part->latency / 1000 * (*node)->figures.fps <= HOLDS_SEVERAL)
		return NULL;
	return (*node)->next_count ? "lookahead" : "backlog";
}

/* The sink plays each frame at its timestamp, so a delay that grows steadily is in those. */
static int drift_report(struct search *search, const struct path_summary *path)
{
	int err = 0;
	struct finding *finding =
		latency_add(search, path, &search->graph->nodes[path->from.stage], "drift", &err);

	if (!finding)
		return err;
	finding_say(
		finding,
		"That grows by %s each second, to %s: the timestamps of %s advance faster than the clock.",
		ms_text(1000 * path->growth).text, ms_text(path->figures.maximum_latency).text,
		path->from.module);
	finding_advise(
		finding,
		"Correct the rate that the source stamps its frames by, or stamp them as they arrive (do-timestamp=true).");
	return 0;
}

/* The sink waits out the latency that @buffer declares, also on another camera's branch. */
static int declared_report(struct search *search, const struct path_summary *path,
			   const struct node *buffer, const struct node *sink)
{
	int err = 0;
	struct finding *finding = latency_add(search, path, buffer, "buffering", &err);

	if (!finding)
		return err;
	finding_chain(finding, search->profile->names, sink->id);
	finding_chain(finding, search->profile->names, buffer->id);
	finding_say(finding, "%s holds them for the pipeline's latency, of which %s asks for %s.",
		    sink->name->module, buffer->name->bin ?: buffer->name->module,
		    units_time((double)buffer->stage->facts.delay).text);
	finding_advise(finding, "Lower its %s, or set sync=false on the sink.",
		       buffer->stage->is_queue ? "threshold" : "latency property");
	return 0;
}

static int path_judge(struct search *search, const struct path_summary *path)
{
	const struct node *source = &search->graph->nodes[path->from.stage], *node, *buffer;
	const struct path_part *most = path->parts;
	struct finding *finding;
	const char *cause;
	int err = 0;

	if (!(path->figures.latency > SLOW_MS) || path->figures.timed < FEWEST_FRAMES ||
	    2 * path->figures.timed < path->figures.completed)
		return 0;
	for (size_t i = 1; i < path->part_count; i++)
		if (path->parts[i].latency > most->latency)
			most = &path->parts[i];
	node = part_node(search, most);
	cause = part_cause(search, path, most, &node);
	/* Whatever is slow or has stopped makes frames wait in front of it. */
	if (search->scope[part_node(search, most)->id] & SCOPE_BEFORE)
		return 0;
	/* A file's frames are not late for anything, unless they are held back on purpose. */
	if (source->stage->facts.liveness == LIVENESS_NOT_LIVE &&
	    strcmp(cause ?: "", "buffering") != 0)
		return 0;
	if (path->growth > 0 &&
	    path->figures.maximum_latency - path->figures.minimum_latency > SLOW_MS &&
	    clock_holds(&search->clock, &search->graph->nodes[path->to.stage]))
		return drift_report(search, path);
	if (!cause || 2 * most->latency <= path->figures.latency || node->stage->facts.probing_to)
		return 0;
	buffer = !strcmp(cause, "clock") ? pipeline_buffer(search->graph, node) : NULL;
	if (buffer && 2 * (double)buffer->stage->facts.delay > path->figures.latency * NS_PER_MS)
		return declared_report(search, path, buffer, node);
	finding = latency_add(search, path, node, cause, &err);
	if (!finding)
		return err;
	if (node != part_node(search, most))
		finding_chain(finding, search->profile->names, part_node(search, most)->id);
	finding_chain(finding, search->profile->names, node->id);
	place_say(finding, node, most);
	return 0;
}

int latency_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct search search = { .profile = profile,
				 .graph = graph,
				 .summary = summary,
				 .first = summary->finding_count };
	bool any = false;
	int err;

	for (size_t i = 0; i < summary->path_count; i++)
		any |= summary->paths[i].figures.latency > SLOW_MS && summary->paths[i].part_count;
	if (!any)
		return 0;
	search.scope = scope_of_findings(graph, summary);
	search.inputs = calloc(graph->count + 1, sizeof(*search.inputs));
	err = clock_waits_find(&search.clock, profile, graph);
	if (!search.scope || !search.inputs)
		err = -ENOMEM;
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count && !err;
	     node++)
		for (size_t i = 0; node->figures.completed && i < node->next_count; i++)
			search.inputs[node->next[i]->id]++;
	for (size_t i = 0; i < summary->path_count && !err; i++)
		err = summary->paths[i].part_count ? path_judge(&search, &summary->paths[i]) : 0;
	clock_waits_release(&search.clock);
	free(search.scope);
	free(search.inputs);
	return err;
}
