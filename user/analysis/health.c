// SPDX-License-Identifier: MIT
#include "analysis/health.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/latency.h"
#include "analysis/stage_divisions.h"
#include "analysis/wait_graph.h"
#include "base/units.h"

#define FEWEST_FRAMES 5
/* With more of its events lost than this, a trace can hide any fault. */
#define MOST_LOST 0.05

struct overview {
	const struct node *busiest;
	const struct node *sluggish; /* the busiest of those with too few frames for figures */
	const struct node *unmeasured; /* a stage that works unseen, and may be busier still */
	double load; /* the utilization of @busiest, or negative if it has none */
	double gil; /* the share of its time that @busiest waits for the GIL */
	int64_t from, to;
	uint64_t dropped;
	bool nested, hides_drops, has_live, has_file;
	const struct node *longest; /* the nested span with the most own time */
	double span_time;
};

/* A queue only holds frames, and the time of a live source is its wait for the next. */
static double node_load(const struct node *node)
{
	bool waits = node->stage->is_queue || (node_is_source(node) && node_is_live(node));

	return waits || isnan(node->figures.utilization) ? -1 : node->figures.utilization;
}

static struct overview overview_of(const struct profile *profile, const struct graph *graph)
{
	struct overview all = { .from = INT64_MAX, .to = INT64_MIN };

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		all.nested |= node->name->flags & STAGE_NESTED;
		if (node->stage->is_step && !node->stage->is_queue && !node_is_source(node) &&
		    !(node->name->flags & STAGE_NESTED) &&
		    node->figures.completed < FEWEST_FRAMES &&
		    node->times.busy > (all.sluggish ? all.sluggish->times.busy : 0))
			all.sluggish = node;
		if (node->figures.own_time > 0) {
			all.span_time += node->figures.own_time;
			if (!all.longest || node->figures.own_time > all.longest->figures.own_time)
				all.longest = node;
		}
		if (!node->stage->is_step || node->name->flags & STAGE_NESTED ||
		    node->figures.completed < FEWEST_FRAMES)
			continue;
		all.from = MIN(all.from, node->times.first_begin);
		all.to = MAX(all.to, node->times.last_end);
		all.dropped += node->figures.dropped;
		all.hides_drops |= node->figures.hides_drops;
		if (node->name->flags & STAGE_HIDES_WORK && isnan(node->figures.utilization))
			all.unmeasured = node;
		if (node_is_source(node) && node->stage->facts.liveness == LIVENESS_NOT_LIVE)
			all.has_file = true;
		else if (node_is_source(node) && !source_is_relay(profile, node))
			all.has_live = true;
		if (!all.busiest || node_load(node) > all.load) {
			all.busiest = node;
			all.load = node_load(node);
		}
	}
	return all;
}

/* A slow path with no single stage to blame gets no finding of its own, so mention it here. */
static void say_slowest_path(struct finding *finding, const struct summary *summary)
{
	const struct path_summary *slowest = NULL;
	const struct path_part *most;

	for (const struct path_summary *path = summary->paths;
	     path < summary->paths + summary->path_count; path++)
		if (path_is_slow(path) &&
		    (!slowest || path->figures.latency > slowest->figures.latency))
			slowest = path;
	if (!slowest)
		return;
	most = slowest->parts;
	for (size_t i = 1; i < slowest->part_count; i++)
		if (slowest->parts[i].latency > most->latency)
			most = &slowest->parts[i];
	finding_say(finding, " Frames take %s from %s to %s, though; the largest part is %s %s %s.",
		    units_time(slowest->figures.latency * NS_PER_MS).text, slowest->from.module,
		    slowest->to.module, units_time(most->latency * NS_PER_MS).text,
		    most->label.module ? "in" : "in front of", path_part_stage(most)->module);
}

/* The share of the busiest stage's own time that it waits for Python's GIL. Gives 0 or -ENOMEM. */
static int overview_find_gil(struct overview *all, const struct profile *profile,
			     const struct graph *graph)
{
	struct division *divisions = calloc(graph->count, sizeof(*divisions));
	struct window window = { all->from, all->to };
	double covered;
	int err = divisions ? divisions_find(profile, graph, window, divisions, &covered) : -ENOMEM;

	if (!err)
		all->gil = divisions[all->busiest->id].parts[PART_GIL] /
			   MAX(division_own(&divisions[all->busiest->id]), 1);
	free(divisions);
	return err;
}

static void healthy_say(struct finding *finding, const struct overview *all,
			const struct summary *summary)
{
	finding_say(finding, "It keeps up.");
	if (all->unmeasured)
		finding_say(
			finding,
			" How much more it could take is not known, since %s may work on threads that the probes do not see.",
			all->unmeasured->name->module);
	else if (all->load > 0.95)
		finding_say(finding,
			    " The busiest stage is %s, at %.0f%%, so it has little to spare.",
			    all->busiest->name->module, 100 * all->load);
	else if (all->load >= 0.005)
		finding_say(
			finding,
			" The busiest stage is %s, at %.0f%%, so it could take about %.2g times as many frames.",
			all->busiest->name->module, 100 * all->load, MIN(1 / all->load, 99));
	else if (all->load >= 0)
		finding_say(finding, " No stage is busy for even 1%% of the time.");
	if (!all->unmeasured && all->load >= 0.005 && all->gil > 0.5)
		finding_say(finding, " It spends %.0f%% of that time waiting for Python's GIL.",
			    100 * all->gil);
	say_slowest_path(finding, summary);
	if (all->dropped)
		finding_say(finding, " %s frame%s dropped.", units_count(all->dropped).text,
			    all->dropped == 1 ? " was" : "s were");
	if (all->hides_drops)
		finding_say(finding, " Some of its stages could drop frames unseen.");
	finding_advise(
		finding,
		"If it is at fault only now and then, catch that with --flight-recorder and a --trigger.");
}

/* If there is a reason not to call the trace healthy, write it in @finding and return true. */
static bool say_why_unknown(struct finding *finding, const struct overview *all,
			    const struct summary *summary)
{
	if (!all->busiest && all->nested) {
		finding_say(finding, "These are nested spans, and not the stages of a pipeline.");
		if (all->longest)
			finding_say(finding, " %s took the most time itself: %s, or %.0f%% of all.",
				    all->longest->name->process,
				    units_time(all->longest->figures.own_time * NS_PER_MS).text,
				    100 * all->longest->figures.own_time / all->span_time);
		finding_advise(finding, "'stagetrace steps' compares the iterations of a loop.");
	} else if (!all->busiest) {
		finding_say(finding, "No stage has had %d frames.", FEWEST_FRAMES);
		finding_advise(
			finding,
			"Record for longer, and check that this is the process that handles the frames.");
	} else if (all->sluggish && 2 * all->sluggish->times.busy > (double)(all->to - all->from)) {
		finding_say(finding,
			    "%s was busy for most of the time, and has had fewer than %d frames.",
			    all->sluggish->name->module, FEWEST_FRAMES);
		finding_advise(finding, "Record for longer.");
	} else if ((double)summary->lost_events > MOST_LOST * (double)summary->events) {
		finding_say(finding,
			    "The tracer lost too many events to say that nothing is wrong.");
		finding_advise(finding, "Record again with a larger --buffer.");
	} else if (all->has_file && !all->has_live) {
		finding_say(
			finding,
			"Its input is not live, so something sets its rate, but the trace does not show what.");
	}
	return *finding->text;
}

int health_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct overview all;
	struct finding *finding;

	if (summary->finding_count)
		return 0;
	all = overview_of(profile, graph);
	finding = finding_add(summary, FINDING_UNKNOWN, NULL, profile->names, FINDING_NO_STAGE);
	if (!finding)
		return -ENOMEM;
	finding->from = all.from;
	finding->to = all.to;
	if (say_why_unknown(finding, &all, summary) || !all.busiest)
		return 0;
	if (overview_find_gil(&all, profile, graph))
		return -ENOMEM;
	finding->kind = FINDING_HEALTHY;
	finding->place = finding_place(profile->names, all.busiest->id);
	healthy_say(finding, &all, summary);
	return 0;
}
