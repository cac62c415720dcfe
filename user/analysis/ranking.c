// SPDX-License-Identifier: MIT
#include "analysis/ranking.h"

#include <stdlib.h>
#include <string.h>

#define HICCUP_SHARE 0.2

void findings_prune(struct summary *summary)
{
	size_t kept = 0;

	for (size_t i = 0; i < summary->finding_count; i++)
		if (!summary->findings[i].explained)
			summary->findings[kept++] = summary->findings[i];
	summary->finding_count = kept;
}

/*
 * A few frames that were lost in one moment, as at the start, matter no more than a lasting delay.
 */
static bool is_hiccup(const struct finding *finding)
{
	return finding->kind == FINDING_DROPS && finding->weight < HICCUP_SHARE &&
	       finding->to - finding->from < SLICE_LENGTH;
}

/*
 * Findings are sorted by tier first. Frames that never come (0) are worse than late ones (1). Then
 * come mere differences between streams (2), and last what the user asked for (3), such as pacing
 * or a lower rate.
 */
static int finding_tier(const struct finding *finding)
{
	if (finding->kind == FINDING_PACED ||
	    (finding->kind == FINDING_DROPS && !strcmp(finding->cause, "rate")))
		return 3;
	if (finding->is_minor)
		return 2;
	return finding->kind == FINDING_LATENCY || is_hiccup(finding);
}

static int by_harm(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(finding_tier(a), finding_tier(b)) ?: COMPARE(b->weight, a->weight);

	return order ?: COMPARE(a->like, b->like);
}

static bool are_alike(const struct graph *graph, const struct finding *a, const struct finding *b)
{
	if (a->kind != b->kind || a->place.stage == FINDING_NO_STAGE ||
	    b->place.stage == FINDING_NO_STAGE)
		return false;
	return !strcmp(a->cause ?: "", b->cause ?: "") &&
	       graph->nodes[a->place.stage].role.place == graph->nodes[b->place.stage].role.place;
}

/* The time that the window's frames span. */
static struct window graph_span(const struct profile *profile, const struct graph *graph)
{
	struct window span = { INT64_MAX, MIN(profile->lineage.last_time, profile->window.to) };

	for (size_t i = 0; i < graph->count; i++)
		if (graph->nodes[i].stage->is_step || !graph->nodes[i].name->module)
			span.from = MIN(span.from, graph->nodes[i].stage->first_time);
	span.from = MAX(span.from, profile->window.from);
	return span.from <= span.to ? span : (struct window){ span.to, span.to };
}

void findings_rank(const struct profile *profile, const struct graph *graph,
		   struct summary *summary)
{
	struct window span = graph_span(profile, graph);
	struct finding *findings = summary->findings;

	for (size_t i = 0; i < summary->finding_count; i++) {
		struct finding *finding = &findings[i];
		enum finding_kind kind = finding->kind;

		/* A row with no frames has no times. */
		if (finding->from > finding->to) {
			finding->from = span.from;
			finding->to = span.to;
		}
		finding->like = i;
		if (kind == FINDING_STALL || kind == FINDING_BOTTLENECK ||
		    kind == FINDING_UNKNOWN ||
		    (kind == FINDING_STREAM && !finding->weight && !finding->is_minor))
			finding->weight = MIN(((double)finding->to - (double)finding->from) /
						      MAX((double)span.to - (double)span.from, 1),
					      1);
	}
	qsort(findings, summary->finding_count, sizeof(*findings), by_harm);
	summary->finding_count = MIN(summary->finding_count, FINDINGS_MAX);
	for (size_t i = 0; i < summary->finding_count; i++) {
		findings[i].like = 0;
		while (findings[i].like < i &&
		       !are_alike(graph, &findings[findings[i].like], &findings[i]))
			findings[i].like++;
	}
}
