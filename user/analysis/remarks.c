// SPDX-License-Identifier: MIT
#include "analysis/remarks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/saturation.h"
#include "analysis/scope.h"
#include "base/units.h"

/*
 * Whether every wait was recorded. A wait that is still going on can be seen in any process, so
 * only a finished wait, or a sample with EVENT_WATCHED, shows that.
 */
static bool has_all_waits(const struct activity_log *log)
{
	for (const struct slice *slice = log->slices; slice < log->slices + log->count; slice++)
		for (const struct activity *item = slice->items;
		     item && item < slice->items + slice->count; item++)
			if (item->kind < ACTIVITY_WORK ? !(item->flags & EVENT_UNFINISHED) :
							 item->flags & EVENT_WATCHED)
				return true;
	return false;
}

static void advise_recording(struct finding *finding, const struct activity_log *log)
{
	bool is_short = finding->to - finding->from < JUDGED;

	if (!has_all_waits(log))
		finding_advise(
			finding,
			"To learn why, start the program with 'stagetrace record --' or 'stagetrace run --', which record its waits%s.",
			is_short ? ", and let it run for a few seconds" : "");
	else if (is_short)
		finding_advise(
			finding,
			"To learn why, let it run for a few seconds: threads are sampled only twice a second.");
	else
		finding_advise(finding, "'record --stacks' shows what its threads do.");
}

/*
 * Name the bin that the stage is in. A user knows decodebin, but seldom the elements that it
 * creates.
 */
static void say_bin(struct finding *finding, const struct stage_name *stage)
{
	if (stage->bin && stage->module && strcmp(stage->bin, stage->module) != 0 &&
	    finding->kind != FINDING_HEALTHY && !finding->names_bin)
		finding_say(finding, " %s is a part of %s.", stage->module, stage->bin);
}

/*
 * FFmpeg runs a whole graph in one call, so its filters have one row, with their names as its
 * factory.
 */
static bool is_filter_graph(const struct stage_name *stage)
{
	return stage->module && stage->factory && strstr(stage->pipeline, NAMES_FFMPEG_PIPELINE) &&
	       strstr(stage->module, "filter");
}

static void say_filters(struct finding *finding, const struct stage_name *stage)
{
	if ((finding->kind != FINDING_BOTTLENECK && finding->kind != FINDING_STALL) ||
	    !is_filter_graph(stage))
		return;
	if (!strchr(stage->factory, ',')) {
		finding_say(finding, " The filter is %s.", stage->factory);
		return;
	}
	finding_say(finding, " It holds the filters %s, which FFmpeg runs in one call.",
		    stage->factory);
	if (!strstr(finding->advice, "--stacks"))
		finding_advise(finding, " 'record --stacks' shows which of them it is.");
}

/*
 * The drops in front of a stall get no finding of their own. Those with a known cause are listed
 * under the findings, and this mentions the others, which may be the user's whole complaint.
 */
static void say_drops(struct finding *finding, const struct graph *graph)
{
	uint8_t *scope = scope_of_stage(graph, finding->place.stage);
	const struct node *most = NULL;
	uint64_t frames = 0;

	for (const struct node *node = graph->nodes; scope && node < graph->nodes + graph->count;
	     node++) {
		if (scope[node->id] & SCOPE_BEFORE && node->name->module &&
		    node->figures.losses[CAUSE_UNKNOWN].frames > frames) {
			most = node;
			frames = node->figures.losses[CAUSE_UNKNOWN].frames;
		}
	}
	if (most)
		finding_say(finding, " In the whole recording, %s%s dropped %s frame%s.",
			    !strcmp(most->name->process, NAMES_QUEUE_PROCESS) ? "the queue of " :
										"",
			    most->name->module, units_count(frames).text, frames == 1 ? "" : "s");
	free(scope);
}

void remarks_add(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	for (struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++) {
		if (!*finding->advice)
			advise_recording(finding, &profile->activity);
		if (finding->place.stage == FINDING_NO_STAGE)
			continue;
		if (finding->kind == FINDING_STALL)
			say_drops(finding, graph);
		say_bin(finding, graph->nodes[finding->place.stage].name);
		say_filters(finding, graph->nodes[finding->place.stage].name);
	}
}
