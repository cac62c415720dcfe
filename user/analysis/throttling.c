// SPDX-License-Identifier: MIT
#include "analysis/throttling.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/limit_text.h"

/*
 * Throttling of under this many percent on average is ignored. It makes no difference, or the
 * finding only just overlaps it.
 */
#define NOTICEABLE 5

/* By how much one gauge says that a processor was held back. */
struct slowdown {
	const struct node *gauge;
	double percent;
};

/*
 * The mean of @gauge while @finding held. A trace without records of threads has no slices, so its
 * mean over the whole trace is used.
 */
static double gauge_level(const struct activity_log *log, const struct gauge *gauge, uint32_t stage,
			  const struct finding *finding)
{
	double area = 0, covered = 0;

	for (const struct slice *slice = log->slices; slice + 1 < log->slices + log->count;
	     slice++) {
		double overlap = (double)MIN(slice->to, finding->to) -
				 (double)MAX(slice->from, finding->from);

		if (overlap <= 0)
			continue;
		covered += overlap;
		for (size_t i = 0; i < slice->count; i++)
			if (slice->items[i].kind == ACTIVITY_LEVEL &&
			    slice->items[i].stage == stage)
				area += slice->items[i].amount * overlap /
					(double)(slice->to - slice->from);
	}
	if (covered > 0)
		return area / covered;
	return gauge->area / MAX(MAX(gauge->length, (double)(finding->to - finding->from)), 1);
}

/* In a merge, each board has gauges of its own. */
static bool gauge_matches(const struct node *gauge, const struct node *stage, const char *sampler,
			  const char *pattern)
{
	return stage_is_sampled_by(gauge->name, sampler) &&
	       gauge->name->origin == stage->name->origin &&
	       !fnmatch(pattern, gauge->name->module, 0);
}

/*
 * The strongest throttling that the board reports: of the CPU with @of_cpu, or else of its other
 * processors.
 */
static struct slowdown reported_slowdown(const struct profile *profile, const struct graph *graph,
					 const struct finding *finding, bool of_cpu)
{
	const struct node *stage = &graph->nodes[finding->place.stage];
	struct slowdown deepest = { 0 };

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		double percent;

		if (!gauge_matches(node, stage, NAMES_THROTTLING_SAMPLER, "*") ||
		    gauge_matches(node, stage, NAMES_THROTTLING_SAMPLER, "* CPU *") != of_cpu)
			continue;
		percent = gauge_level(&profile->activity, &node->stage->gauge, node->id, finding);
		if (percent >= NOTICEABLE && percent > deepest.percent)
			deepest = (struct slowdown){ node, percent };
	}
	return deepest;
}

/*
 * Infer throttling from the CPUs' frequencies, since firmware may slow a CPU without telling the
 * kernel. An idle cluster runs slowly too, and the stage's cluster is not known. So this counts
 * only if every cluster was far below its highest frequency.
 */
static struct slowdown measured_slowdown(const struct profile *profile, const struct graph *graph,
					 const struct finding *finding)
{
	const struct node *stage = &graph->nodes[finding->place.stage];
	struct slowdown least = { 0 };

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		const struct gauge *gauge = &node->stage->gauge;
		double level, percent;

		if (!gauge_matches(node, stage, NAMES_FREQUENCY_SAMPLER, "* CPU") ||
		    gauge->maximum <= 0)
			continue;
		level = gauge_level(&profile->activity, gauge, node->id, finding);
		percent = 100 - 100 * MAX(level, (double)gauge->minimum) / (double)gauge->maximum;
		if (!least.gauge || percent < least.percent)
			least = (struct slowdown){ node, percent };
	}
	return least.percent >= 100 * STARVED ? least : (struct slowdown){ 0 };
}

static void advise_first(struct finding *finding)
{
	char rest[sizeof(finding->advice)];

	memcpy(rest, finding->advice, sizeof(rest));
	*finding->advice = '\0';
	finding_advise(finding, "Check the board's cooling, power supply and power mode. %s", rest);
}

static void bottleneck_add_slowdowns(const struct profile *profile, const struct graph *graph,
				     struct finding *finding)
{
	bool computes = !strcmp(finding->cause, "cpu") || !strcmp(finding->cause, "cpu_wait");
	struct slowdown cpu = reported_slowdown(profile, graph, finding, true);
	struct slowdown device = reported_slowdown(profile, graph, finding, false);

	if (cpu.gauge) {
		finding_say(finding, " Meanwhile the CPU was throttled: %s stood at %.0f%%.",
			    cpu.gauge->name->module, cpu.percent);
	} else if (computes && (cpu = measured_slowdown(profile, graph, finding)).gauge) {
		finding_say(
			finding,
			" Meanwhile the CPU was throttled: %s ran %.0f%% below its highest frequency.",
			cpu.gauge->name->module, cpu.percent);
	}
	if (device.gauge)
		finding_say(finding, " Meanwhile a device was throttled: %s stood at %.0f%%.",
			    device.gauge->name->module, device.percent);
	/* Which device a blocked stage waits for is not known, so that one keeps its cause. */
	if (computes && cpu.percent >= 100 * STARVED)
		finding->cause = "throttled";
	if (computes ? cpu.gauge : device.gauge)
		advise_first(finding);
}

void throttling_add(const struct profile *profile, const struct graph *graph,
		    struct summary *summary)
{
	for (struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++)
		if (finding->kind == FINDING_BOTTLENECK && strcmp(finding->cause, "source") != 0)
			bottleneck_add_slowdowns(profile, graph, finding);
}
