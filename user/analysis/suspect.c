// SPDX-License-Identifier: MIT
#include "analysis/suspect.h"
#include "base/memstream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Waiting for a CPU for this part of its time is what holds it back. */
#define STARVED 0.3

static void explain_evidence(FILE *out, const struct suspect *suspect, const struct node *node)
{
	double load = 100 * suspect->load, part = 100 * suspect->part;

	if (suspect->evidence == EVIDENCE_POOL)
		fprintf(out,
			"%s takes %.0f%% of the time of its %u threads, which are busy %.0f%% of it",
			node->name->module, part, suspect->threads, load);
	else if (suspect->evidence == EVIDENCE_SECTION)
		fprintf(out,
			"%s takes the largest part, %.0f%%, of a chain of elements that is busy %.0f%% of the time",
			node->name->module, part, load);
	else if (suspect->evidence == EVIDENCE_CALLED)
		fprintf(out, "%s keeps %s waiting for %.0f%% of that stage's time",
			node->name->module, suspect->caller->name->module, part);
	else if (suspect->evidence == EVIDENCE_FULL)
		fprintf(out, "%s holds %.1f frames at a time while others wait for room in it",
			node->name->module, node->times.latency_sum / node->times.busy);
	else if (suspect->part >= SATURATED || suspect->evidence == EVIDENCE_SERIAL)
		fprintf(out, "%s is busy %.0f%% of the time", node->name->module, part);
	else
		fprintf(out,
			"%s takes the largest part, %.0f%%, of a thread that is busy %.0f%% of the time",
			node->name->module, part, load);
}

/* The one stream that the node is saturated with, unless the pipeline has no other; or NULL. */
static const char *stream_at_fault(const struct share *share, const struct node *node,
				   const struct graph *graph, const struct names *names)
{
	const struct lane *lane;
	size_t sources = 0;

	if (node->stage->lanes.count > 1)
		return share && share->one_stream ? names->streams[share->stream] : NULL;
	for (size_t i = 0; i < graph->count; i++) {
		const struct node *other = &graph->nodes[i];

		if (other->stage->is_step && !other->is_fed &&
		    !strcmp(other->name->pipeline, node->name->pipeline))
			sources += other->stage->lanes.count;
	}
	table_for_each(&node->stage->lanes, lane)
		if (sources > 1 && *names->streams[lane->stream])
			return names->streams[lane->stream];
	return NULL;
}

/* With the scheduler's events: whether faster code would help, or a free CPU, or neither. */
static void explain_split(FILE *out, const struct figures *figures)
{
	double running = figures->running_time, waiting = figures->cpu_wait_time;
	double blocked = figures->blocked_time, percent = (running + waiting + blocked) / 100;

	if (!(percent > 0))
		return;
	if (waiting >= STARVED * 100 * percent && waiting >= blocked)
		fprintf(out,
			" It waits for a CPU for %.0f%% of its time: other work competes with it.",
			waiting / percent);
	else if (blocked > running)
		fprintf(out,
			" It is blocked for %.0f%% of its time, on a device, a lock or a sleep.",
			blocked / percent);
	else
		fprintf(out, " It computes for %.0f%% of its time.", running / percent);
}

char *suspect_explain(const struct suspect *suspect, const struct node *node,
		      const struct graph *graph, const struct names *names)
{
	const char *stream = stream_at_fault(suspect->share, node, graph, names);
	char *text = NULL;
	size_t length;
	FILE *out = memstream_open(&text, &length);

	if (!out)
		return NULL;
	explain_evidence(out, suspect, node);
	if (stream)
		fprintf(out, " on stream %s", stream);
	if (node->figures.fps > 0)
		fprintf(out, ", and delivers %.*f %s a second", node->figures.fps < 100,
			node->figures.fps,
			node->stage->flags & STAGE_PIECES ? "buffers" : "frames");
	if (node->spilled >= SPILL)
		fprintf(out, " while the queue before it drops %.0f%%", 100 * node->spilled);
	else if (suspect->shed >= SPILL)
		fprintf(out, " while %.0f%% are skipped for being late", 100 * suspect->shed);
	else if (suspect->evidence != EVIDENCE_FULL && node_backlog(node) >= SATURATED_WITH_BACKLOG)
		fputs(" while more wait for it", out);
	fputc('.', out);
	explain_split(out, &node->figures);
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}
