// SPDX-License-Identifier: MIT
#include "analysis/saturation_text.h"

static void explain_evidence(struct finding *finding, const struct suspect *suspect,
			     const struct node *node)
{
	double load = 100 * suspect->load, part = 100 * suspect->part;

	if (suspect->evidence == EVIDENCE_POOL && suspect->part >= ALWAYS)
		finding_say(finding, "%s keeps its %u threads busy %.0f%% of the time",
			    node->name->module, suspect->threads, part);
	else if (suspect->evidence == EVIDENCE_POOL)
		finding_say(
			finding,
			"%s takes the largest part, %.0f%%, of %u threads that are busy %.0f%% of the time",
			node->name->module, part, suspect->threads, load);
	else if (suspect->evidence == EVIDENCE_SECTION)
		finding_say(
			finding,
			"%s takes the largest part, %.0f%%, of a chain of elements that is busy %.0f%% of the time",
			node->name->module, part, load);
	else if (suspect->evidence == EVIDENCE_CALLED)
		finding_say(finding, "%s keeps %s waiting for %.0f%% of that stage's time",
			    node->name->module, suspect->caller->name->module, part);
	else if (suspect->evidence == EVIDENCE_FULL)
		finding_say(finding,
			    "%s holds %.1f frames at a time while others wait for room in it",
			    node->name->module, node->times.latency_sum / node->times.busy);
	else if (suspect->part >= ALWAYS || suspect->evidence == EVIDENCE_SERIAL)
		finding_say(finding, "%s is busy %.0f%% of the time", node->name->module, part);
	else
		finding_say(
			finding,
			"%s takes the largest part, %.0f%%, of a thread that is busy %.0f%% of the time",
			node->name->module, part, load);
}

void suspect_explain(struct finding *finding, const struct suspect *suspect,
		     const struct node *node, const struct profile *profile,
		     const struct graph *graph)
{
	const struct share *share = suspect->share;
	const char *stream = stream_to_blame(
		profile, graph, node,
		share && share->one_stream ? table_get(&node->stage->stream_rows, share->stream) :
					     NULL);

	finding->stream = stream;
	explain_evidence(finding, suspect, node);
	if (stream)
		finding_say(finding, " on stream %s", stream);
	if (node->figures.fps > 0)
		finding_say(finding, ", and delivers %.*f %s a second", node->figures.fps < 100,
			    node->figures.fps,
			    node->stage->flags & STAGE_PIECES ? "buffers" : "frames");
	if (node->spilled >= NO_SLACK)
		finding_say(finding, " while the queue before it drops %.0f%%",
			    100 * node->spilled);
	else if (suspect->shed >= NO_SLACK)
		finding_say(finding, " while %.0f%% are skipped for being late",
			    100 * suspect->shed);
	else if (suspect->evidence != EVIDENCE_FULL && node_backlog(node) >= NEARLY_ALWAYS)
		finding_say(finding, " while more wait for it");
	finding_say(finding, ".");
}
