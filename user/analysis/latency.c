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
	size_t first; /* the index of the first finding that this search added */
	uint8_t *scope;
	struct clock_waits clock;
	unsigned int *inputs; /* by stage, the number of stages that bring it frames */
};

/* The time of a path that one stage is to blame for, wherever the frames spend it. */
struct delay {
	const struct node *node;
	const char *cause; /* NULL if the stage just takes that long over a frame */
	const struct path_part *most; /* the largest of its parts */
	double ms, own_ms; /* in all, and in the stage itself */
	/* The sink that waits out the latency which @node declares, or NULL. */
	const struct node *sink;
};

static const struct node *part_node(const struct search *search, const struct path_part *part)
{
	return &search->graph->nodes[path_part_stage(part)->stage];
}

static struct units_text ms_text(double ms)
{
	return units_time(ms * NS_PER_MS);
}

static bool node_joins(const struct search *search, const struct node *node)
{
	return search->inputs[node->id] > 1 && !(node->name->flags & STAGE_PER_STREAM);
}

/*
 * The stage that keeps frames waiting in the queue at @part: the first one after it that waits for
 * the clock or joins several inputs. NULL if there is none.
 */
static const struct node *queue_holder(const struct search *search, const struct path_summary *path,
				       const struct path_part *part)
{
	while (++part < path->parts + path->part_count) {
		const struct node *node = part_node(search, part);

		if (node_joins(search, node) || clock_holds(&search->clock, node))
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
					  table_get(&node->stage->stream_rows, path->stream_id));
	finding_say(finding, "Frames take %s from %s to %s. ", ms_text(path->figures.latency).text,
		    path->from.module, path->to.module);
	return finding;
}

static void buffering_say(struct finding *finding, const struct node *node, double ms)
{
	const struct stage_facts *facts = &node->stage->facts;

	finding->names_bin = true;
	if (node->name->bin)
		finding_say(finding, "%s holds them for %s, in %s", node->name->bin,
			    ms_text(ms).text, node->name->module);
	else
		finding_say(finding, "%s holds them for %s", node->name->module, ms_text(ms).text);
	if (facts->gathers) {
		finding_say(finding, ", until it has a whole group of them.");
		finding_advise(
			finding,
			"That is normal for a recorder, and loses no frame. A group ends at a key frame: for less delay, shorten the key frame interval.");
		return;
	}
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

static void place_say(struct finding *finding, const struct delay *delay)
{
	const struct node *node = delay->node;
	const char *name = node->name->module;
	struct units_text time = ms_text(delay->ms);

	if (!strcmp(finding->cause, "buffering")) {
		buffering_say(finding, node, delay->own_ms);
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
			    name, time.text, delay->ms / 1000 * node->figures.fps);
		finding_advise(
			finding,
			"Have it look ahead less (tune=zerolatency for x264), and give it fewer frame threads.");
	} else {
		finding_say(finding, "They wait %s %s %s, though no stage is the limit now.",
			    time.text, delay->most->label.module ? "in" : "in front of", name);
		finding_advise(
			finding,
			"What has once piled up there stays, while frames leave as fast as they come. Make the queue shorter, or leaky.");
	}
}

/*
 * Returns the cause of the delay in @part, or NULL if the stage just takes that long over a frame.
 * If a later stage is to blame, *@node is changed to that one.
 */
static const char *part_cause(const struct search *search, const struct path_summary *path,
			      const struct path_part *part, const struct node **node)
{
	const struct stage_facts *facts = &(*node)->stage->facts;
	bool waits = !part->label.module || (*node)->stage->is_queue || node_is_source(*node);

	if (part->label.module &&
	    (facts->has_segments || facts->gathers ||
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
	if (node_joins(search, *node))
		return "partner";
	if (part->latency / 1000 * (*node)->figures.fps <= HOLDS_SEVERAL)
		return NULL;
	return (*node)->next_count ? "lookahead" : "backlog";
}

/*
 * The sink plays each frame at its timestamp. So if the delay grows steadily, the source's
 * timestamps run faster than the clock.
 */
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

/* The sink waits out the latency that a stage declares, also on another camera's branch. */
static void declared_say(struct finding *finding, const struct delay *delay)
{
	const struct node *buffer = delay->node;

	finding->names_bin = true;
	finding_say(finding, "%s holds them for the pipeline's latency, of which %s asks for %s.",
		    delay->sink->name->module, buffer->name->bin ?: buffer->name->module,
		    units_time((double)buffer->stage->facts.delay).text);
	finding_advise(finding, "Lower its %s, or set sync=false on the sink.",
		       buffer->stage->is_queue ? "threshold" : "latency property");
}

static struct delay part_delay(const struct search *search, const struct path_summary *path,
			       const struct path_part *part)
{
	struct delay delay = { .node = part_node(search, part), .most = part, .ms = part->latency };
	const struct node *buffer;

	delay.cause = part_cause(search, path, part, &delay.node);
	buffer = !strcmp(delay.cause ?: "", "clock") ? pipeline_buffer(search->graph, delay.node) :
						       NULL;
	if (buffer && 2 * (double)buffer->stage->facts.delay > path->figures.latency * NS_PER_MS) {
		delay.sink = delay.node;
		delay.node = buffer;
		delay.cause = "buffering";
	}
	delay.own_ms = delay.node == part_node(search, part) ? part->latency : 0;
	return delay;
}

/*
 * The largest delay of @path. One stage may keep frames waiting in several places, as a sink that
 * waits for the clock does in each queue in front of it. Gives 0 or -ENOMEM.
 */
static int path_find_delay(const struct search *search, const struct path_summary *path,
			   struct delay *largest)
{
	struct delay *sums = calloc(path->part_count, sizeof(*sums)), *sum;

	if (!sums)
		return -ENOMEM;
	*largest = (struct delay){ 0 };
	for (size_t i = 0; i < path->part_count; i++) {
		struct delay delay = part_delay(search, path, &path->parts[i]);
		double ms, own_ms;

		for (sum = sums; sum->node && sum->node != delay.node;)
			sum++;
		ms = sum->ms + delay.ms;
		own_ms = sum->own_ms + delay.own_ms;
		if (!sum->node || delay.ms > sum->most->latency)
			*sum = delay;
		sum->ms = ms;
		sum->own_ms = own_ms;
		if (!largest->node || ms >= largest->ms)
			*largest = *sum;
	}
	free(sums);
	return 0;
}

static bool figures_are_timed(const struct figures *figures)
{
	return figures->timed >= FEWEST_FRAMES && 2 * figures->timed >= figures->completed;
}

bool path_is_slow(const struct path_summary *path)
{
	return path->figures.latency > SLOW_MS && path->part_count &&
	       figures_are_timed(&path->figures);
}

static int path_judge(struct search *search, const struct path_summary *path)
{
	const struct node *source = &search->graph->nodes[path->from.stage], *place;
	struct finding *finding;
	struct delay delay;
	int err = path_find_delay(search, path, &delay);

	if (err)
		return err;
	place = part_node(search, delay.most);
	/* A delay does not matter on a path whose output is linked to nothing. */
	if (search->graph->nodes[path->to.stage].stage->facts.dead_end)
		return 0;
	/* An earlier finding explains it: frames wait in front of a slow or stopped stage. */
	if (search->scope[place->id] & SCOPE_BEFORE)
		return 0;
	/* A file's frames are not late for anything, unless they are held back on purpose. */
	if (source->stage->facts.liveness == LIVENESS_NOT_LIVE &&
	    (delay.sink || strcmp(delay.cause ?: "", "buffering") != 0))
		return 0;
	if (path->growth > 0 &&
	    path->figures.maximum_latency - path->figures.minimum_latency > SLOW_MS &&
	    clock_holds(&search->clock, &search->graph->nodes[path->to.stage]))
		return drift_report(search, path);
	if (!delay.cause || 2 * delay.ms <= path->figures.latency ||
	    delay.node->stage->facts.probing_to)
		return 0;
	finding = latency_add(search, path, delay.node, delay.cause, &err);
	if (!finding)
		return err;
	finding_chain(finding, search->profile->names, (delay.sink ?: place)->id);
	finding_chain(finding, search->profile->names, delay.node->id);
	if (delay.sink)
		declared_say(finding, &delay);
	else
		place_say(finding, &delay);
	return 0;
}

/* The next stage on the way to those in @scope. */
static const struct node *node_follow(const struct node *node, const uint8_t *scope)
{
	for (size_t i = 0; i < node->next_count; i++)
		if (scope[node->next[i]->id] & SCOPE_BEFORE && node->next[i]->rank > node->rank)
			return node->next[i];
	return NULL;
}

/*
 * A path has no latency if one of its stages cannot time its frames, such as a muxer of similar
 * streams. Judge the part of the path up to that stage, from the stages' own rows.
 */
static int path_judge_start(struct search *search, const struct path_summary *whole)
{
	const struct node *node = &search->graph->nodes[whole->from.stage];
	struct path_summary start = { .stream = whole->stream,
				      .stream_id = whole->stream_id,
				      .from = whole->from };
	uint8_t *scope = scope_of_stage(search->graph, whole->to.stage);
	int err = -ENOMEM;

	start.parts = scope ? calloc(search->graph->count, sizeof(*start.parts)) : NULL;
	for (bool timed = start.parts; timed && node; node = node_follow(node, scope)) {
		const struct stream_row *stream_row =
			table_get(&node->stage->stream_rows, whole->stream_id);
		struct figures row = { 0 };

		if (stream_row)
			stream_row_figures(search->profile, stream_row, &row);
		start.to = (struct stage_label){ .module = node->name->module, .stage = node->id };
		start.parts[start.part_count++] =
			(struct path_part){ start.to, figures_are_timed(&row) ? row.latency : 0 };
		start.figures.latency += start.parts[start.part_count - 1].latency;
		start.figures.timed = MAX(start.figures.timed, row.timed);
		timed = node->name->module && (figures_are_timed(&row) || node_is_source(node));
	}
	if (start.parts)
		err = start.to.module && path_is_slow(&start) ? path_judge(search, &start) : 0;
	free(start.parts);
	free(scope);
	return err;
}

static bool path_is_untimed(const struct path_summary *path)
{
	return path->figures.completed >= FEWEST_FRAMES && !figures_are_timed(&path->figures);
}

/*
 * A stage may wait for an input that is late for a reason with its own finding, such as an
 * encoder's lookahead. Mark the finding about the waiting stage as explained then.
 */
static int partners_explain(struct search *search)
{
	struct finding *first = search->summary->findings + search->first;
	struct finding *end = search->summary->findings + search->summary->finding_count;

	for (struct finding *partner = first; partner < end; partner++) {
		uint8_t *scope;

		if (strcmp(partner->cause, "partner") != 0)
			continue;
		scope = scope_of_stage(search->graph, partner->place.stage);
		if (!scope)
			return -ENOMEM;
		for (const struct finding *other = first; other < end; other++)
			partner->explained |= other != partner && !other->explained &&
					      scope[other->place.stage] & SCOPE_BEFORE &&
					      2 * other->weight > partner->weight;
		free(scope);
	}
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
		any |= path_is_slow(&summary->paths[i]) || path_is_untimed(&summary->paths[i]);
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
	for (size_t i = 0; i < summary->path_count && !err; i++) {
		if (path_is_slow(&summary->paths[i]))
			err = path_judge(&search, &summary->paths[i]);
		else if (path_is_untimed(&summary->paths[i]))
			err = path_judge_start(&search, &summary->paths[i]);
	}
	if (!err && summary->finding_count > search.first)
		err = partners_explain(&search);
	clock_waits_release(&search.clock);
	free(search.scope);
	free(search.inputs);
	return err;
}
