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

static double stream_row_time(const struct stream_row *stream_row)
{
	return stream_row->stage->flags & STAGE_OWN_TIME ? stream_row->tally.work :
							   stream_row->tally.latency_sum;
}

/*
 * Look for a stream that takes most of a bottleneck's time. It is the root cause, so its finding
 * gets a weight above 1, which ranks it before the bottleneck.
 */
static int hog_find(const struct profile *profile, const struct node *node, struct summary *summary)
{
	const struct stream_row *stream_row, *most = NULL;
	double all = 0, second = 0;
	struct finding *finding;

	table_for_each(&node->stage->stream_rows, stream_row) {
		all += stream_row_time(stream_row);
		if (most && stream_row_time(stream_row) <= stream_row_time(most)) {
			second = MAX(second, stream_row_time(stream_row));
			continue;
		}
		second = most ? stream_row_time(most) : 0;
		most = stream_row;
	}
	if (!most || node->stage->stream_rows.count < FEWEST_STREAMS ||
	    stream_row_time(most) <= MOST * all || stream_row_time(most) < TIMES_OTHERS * second ||
	    second <= 0 || !is_bottleneck(summary, node->id))
		return 0;
	finding = finding_add(summary, FINDING_STREAM, "hogs", profile->names, node->id);
	if (!finding)
		return -ENOMEM;
	finding->stream = profile->names->streams[most->stream];
	finding->from = node->times.first_begin;
	finding->to = node->times.last_end;
	finding->weight = 1 + stream_row_time(most) / all;
	finding_say(
		finding,
		"%s takes %.0f%% of the time of %s, which %zu streams share and which limits them all. The next takes %.0f%%.",
		finding->stream, 100 * stream_row_time(most) / all, node->name->module,
		node->stage->stream_rows.count, 100 * second / all);
	finding_advise(
		finding,
		"Give that stream fewer or smaller frames, limit what it may ask for, or give it a stage of its own.");
	return 0;
}

static double stream_row_latency(const struct stream_row *stream_row)
{
	return stream_row->tally.latency_sum / (double)MAX(stream_row->tally.timed, 1);
}

/*
 * If @node works in batches, with a frame of each of @streams streams inside whenever it is busy,
 * return how long a batch takes. Otherwise return zero.
 */
static double batch_time(const struct node *node, size_t streams)
{
	bool batches = node->times.latency_sum > ((double)streams - 1) * node->times.busy;

	return batches && node->figures.latency > 0 ? node->figures.latency * NS_PER_MS : 0;
}

/*
 * Look for one stream that delays every batch. A batch leaves @queue when its last frame comes. If
 * the other streams all wait about equally long, and longer than a batch takes, they came together
 * and that one is late. Cameras that are only out of step wait for different times.
 */
static int straggler_find(const struct profile *profile, const struct node *queue,
			  struct summary *summary)
{
	const struct table *stream_rows = &queue->stage->stream_rows;
	double work = stream_rows->count >= FEWEST_STREAMS && queue->next_count == 1 ?
			      batch_time(queue->next[0], stream_rows->count) :
			      0;
	double least = INFINITY, most = 0;
	const struct stream_row *stream_row, *last = NULL;
	struct finding *finding;

	table_for_each(stream_rows, stream_row)
		if (work > 0 &&
		    (!last || stream_row_latency(stream_row) < stream_row_latency(last)))
			last = stream_row;
	if (!last || last->tally.timed < FEWEST_FRAMES)
		return 0;
	table_for_each(stream_rows, stream_row) {
		least = stream_row == last ? least : MIN(least, stream_row_latency(stream_row));
		most = MAX(most, stream_row_latency(stream_row));
	}
	if (least - stream_row_latency(last) < MAX(LEAST_WAIT, work) ||
	    least < TIMES_OTHERS * stream_row_latency(last) || least < (1 - UNACCOUNTED) * most)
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
		finding->stream, queue->next[0]->name->module, stream_rows->count - 1,
		units_time(least).text, units_time(stream_row_latency(last)).text);
	finding_advise(
		finding,
		"Bring that camera into step with the others, or start a batch without a frame that is late.");
	return 0;
}

/*
 * Whether an earlier finding covers @outlier. One finding for each stream is enough, and the first
 * stage at which it stands out is where its trouble starts.
 */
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
		const struct stream_row *stream_row;

		if (!(node->stage->facts.declared_fps > 0) || node->stage->stream_rows.count != 1 ||
		    strcmp(node->name->pipeline, pipeline) != 0)
			continue;
		table_for_each(&node->stage->stream_rows, stream_row)
			if (!strcmp(profile->names->streams[stream_row->stream], outlier->stream))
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
