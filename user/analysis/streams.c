// SPDX-License-Identifier: MIT
#include "analysis/streams.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/limit.h"
#include "analysis/scope.h"
#include "analysis/wait_graph.h"
#include "base/units.h"

/* A stream hogs a stage of which it takes most, if that leaves the others short of time. */
#define MOST 0.5
#define TIMES_OTHERS 3
#define FEWEST_STREAMS 3
#define FEWEST_FRAMES 10
/* A shorter wait for a batch is not worth a finding. */
#define LEAST_WAIT (50 * NS_PER_MS)

static const struct {
	const char *symptom, *advice;
} advices[] = {
	{ "slow", "Compare its size, codec and bit rate with those of the other streams." },
	{ "drops", "Compare its rate and its link with those of the other streams." },
	{ "hangs",
	  "Look at what is special about its slowest frames: 'report --slowest' lists them." },
	{ "pauses", "Check that camera and its link." },
	{ "absent", "Check that the camera is on, and that the program connects to it again." },
	{ "sparse", "Check that camera's rate, its exposure and its link." },
	{ "waits", "Check when its frames arrive, against those that they are joined with." },
};

static bool is_bottleneck(const struct summary *summary, uint32_t stage)
{
	for (size_t i = 0; i < summary->finding_count; i++)
		if (summary->findings[i].kind == FINDING_BOTTLENECK &&
		    summary->findings[i].place.stage == stage)
			return true;
	return false;
}

static double lane_time(const struct lane *lane)
{
	return lane->stage->flags & STAGE_OWN_TIME ? lane->tally.work : lane->tally.latency_sum;
}

/* It is the root cause of the bottleneck that it makes, and so weighs more than that. */
static int hog_find(const struct profile *profile, const struct node *node, struct summary *summary)
{
	const struct lane *lane, *most = NULL;
	double all = 0, second = 0;
	struct finding *finding;

	table_for_each(&node->stage->lanes, lane) {
		all += lane_time(lane);
		if (most && lane_time(lane) <= lane_time(most)) {
			second = MAX(second, lane_time(lane));
			continue;
		}
		second = most ? lane_time(most) : 0;
		most = lane;
	}
	if (!most || node->stage->lanes.count < FEWEST_STREAMS || lane_time(most) <= MOST * all ||
	    lane_time(most) < TIMES_OTHERS * second || second <= 0 ||
	    !is_bottleneck(summary, node->id))
		return 0;
	finding = finding_add(summary, FINDING_STREAM, "hogs", profile->names, node->id);
	if (!finding)
		return -ENOMEM;
	finding->stream = profile->names->streams[most->stream];
	finding->from = node->times.first_begin;
	finding->to = node->times.last_end;
	finding->weight = 1 + lane_time(most) / all;
	finding_say(
		finding,
		"%s takes %.0f%% of the time of %s, which %zu streams share and which limits them all. The next takes %.0f%%.",
		finding->stream, 100 * lane_time(most) / all, node->name->module,
		node->stage->lanes.count, 100 * second / all);
	finding_advise(
		finding,
		"Give that stream fewer or smaller frames, limit what it may ask for, or give it a stage of its own.");
	return 0;
}

static double lane_latency(const struct lane *lane)
{
	return lane->tally.latency_sum / (double)MAX(lane->tally.timed, 1);
}

/*
 * It has a frame of each of @streams inside whenever it works. Gives how long that takes, or zero.
 */
static double batch_time(const struct node *node, size_t streams)
{
	bool batches = node->times.latency_sum > ((double)streams - 1) * node->times.busy;

	return batches && node->figures.latency > 0 ? node->figures.latency * NS_PER_MS : 0;
}

/*
 * A batch leaves @queue when its last frame comes. If the others all wait about as long, and for
 * longer than a batch takes, they came together and that one is late. Cameras that are only out of
 * step differ.
 */
static int straggler_find(const struct profile *profile, const struct node *queue,
			  struct summary *summary)
{
	const struct table *lanes = &queue->stage->lanes;
	double work = lanes->count >= FEWEST_STREAMS && queue->next_count == 1 ?
			      batch_time(queue->next[0], lanes->count) :
			      0;
	double least = INFINITY, most = 0;
	const struct lane *lane, *last = NULL;
	struct finding *finding;

	table_for_each(lanes, lane)
		if (work > 0 && (!last || lane_latency(lane) < lane_latency(last)))
			last = lane;
	if (!last || last->tally.timed < FEWEST_FRAMES)
		return 0;
	table_for_each(lanes, lane) {
		least = lane == last ? least : MIN(least, lane_latency(lane));
		most = MAX(most, lane_latency(lane));
	}
	if (least - lane_latency(last) < MAX(LEAST_WAIT, work) ||
	    least < TIMES_OTHERS * lane_latency(last) || least < (1 - UNACCOUNTED) * most)
		return 0;
	finding = finding_add(summary, FINDING_STREAM, "holds_up", profile->names, queue->id);
	if (!finding)
		return -ENOMEM;
	finding->stream = profile->names->streams[last->stream];
	finding->from = queue->times.first_begin;
	finding->to = queue->times.last_end;
	finding->is_minor = true;
	finding_say(
		finding,
		"%s comes last for each batch of %s. The frames of the other %zu streams wait %s for it, and its own %s.",
		finding->stream, queue->next[0]->name->module, lanes->count - 1,
		units_time(least).text, units_time(lane_latency(last)).text);
	finding_advise(
		finding,
		"Bring that camera into step with the others, or start a batch without a frame that is late.");
	return 0;
}

/* One finding for each stream is enough, and its first place is where its trouble starts. */
static bool is_explained(const struct summary *summary, const uint8_t *scope,
			 const struct outlier *outlier)
{
	for (const struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++)
		if (finding->place.stage == outlier->stage ?
			    !finding->stream || !strcmp(finding->stream, outlier->stream) :
			    finding->stream && !strcmp(finding->stream, outlier->stream))
			return true;
	return scope[outlier->stage];
}

/* The rate that the stream of @outlier declares at the first stage that knows one, or zero. */
static double stream_declared_rate(const struct profile *profile, const struct graph *graph,
				   const struct outlier *outlier)
{
	const char *pipeline = graph->nodes[outlier->stage].name->pipeline;

	for (size_t i = 0; i < graph->count; i++) {
		const struct node *node = graph->order[i];
		const struct lane *lane;

		if (!(node->stage->facts.declared_fps > 0) || node->stage->lanes.count != 1 ||
		    strcmp(node->name->pipeline, pipeline) != 0)
			continue;
		table_for_each(&node->stage->lanes, lane)
			if (!strcmp(profile->names->streams[lane->stream], outlier->stream))
				return node->stage->facts.declared_fps;
	}
	return 0;
}

/* A camera that is set to a lower rate than its peers, and keeps to that, is not at fault. */
static bool is_as_declared(const struct profile *profile, const struct graph *graph,
			   const struct outlier *outlier)
{
	double declared = !strcmp(outlier->symptom, "sparse") ?
				  stream_declared_rate(profile, graph, outlier) :
				  0;

	return declared > 0 && outlier->rate >= FULL_RATE * declared;
}

static int outlier_report(const struct profile *profile, const struct node *node,
			  const struct outlier *outlier, struct summary *summary)
{
	struct finding *finding =
		finding_add(summary, FINDING_STREAM, outlier->symptom, profile->names, node->id);

	if (!finding)
		return -ENOMEM;
	finding->stream = outlier->stream;
	finding->from = node->times.first_begin;
	finding->to = node->times.last_end;
	finding->is_minor = true;
	finding_say(finding, "%s at %s: %s", *outlier->stream ? outlier->stream : "(unnamed)",
		    outlier->module, outlier->reason);
	for (size_t i = 0; i < ARRAY_SIZE(advices); i++)
		if (!strcmp(advices[i].symptom, outlier->symptom))
			finding_advise(finding, "%s", advices[i].advice);
	return 0;
}

int streams_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	uint8_t *scope = scope_of_findings(graph, summary);
	int err = scope ? 0 : -ENOMEM;

	for (size_t i = 0; i < graph->count && !err; i++)
		err = scope[i] && graph->nodes[i].stage->is_step ?
			      hog_find(profile, &graph->nodes[i], summary) :
			      0;
	for (size_t i = 0; i < graph->count && !err; i++)
		if (!scope[i] && graph->nodes[i].stage->is_queue)
			err = straggler_find(profile, &graph->nodes[i], summary);
	for (const struct pipeline_summary *pipeline = summary->pipelines;
	     pipeline < summary->pipelines + summary->pipeline_count; pipeline++) {
		for (size_t i = 0;
		     i < pipeline->outlier_count && summary->finding_count < FINDINGS_MAX && !err;
		     i++) {
			const struct outlier *outlier = &pipeline->outliers[i];

			if (!is_explained(summary, scope, outlier) &&
			    !is_as_declared(profile, graph, outlier))
				err = outlier_report(profile, &graph->nodes[outlier->stage],
						     outlier, summary);
		}
	}
	free(scope);
	return err;
}
