// SPDX-License-Identifier: MIT
#include "analysis/backlog.h"

#include "base/units.h"

static bool path_passes(const struct path_summary *path, uint32_t stage)
{
	for (size_t i = 0; i < path->part_count; i++)
		if (path_part_stage(&path->parts[i])->stage == stage)
			return true;
	return false;
}

/* Of the sources whose frames come to @stage, the one that is furthest behind; or NULL. */
static const struct node *source_behind(const struct graph *graph, const struct summary *summary,
					uint32_t stage)
{
	const struct node *worst = NULL;

	for (size_t i = 0; i < summary->path_count; i++) {
		const struct node *source = &graph->nodes[summary->paths[i].from.stage];

		if (source->stage->facts.behind > (worst ? worst->stage->facts.behind : 0) &&
		    path_passes(&summary->paths[i], stage))
			worst = source;
	}
	return worst;
}

void backlog_explain(const struct graph *graph, struct summary *summary)
{
	for (struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++) {
		const struct node *source =
			finding->kind == FINDING_BOTTLENECK ?
				source_behind(graph, summary, finding->place.stage) :
				NULL;

		if (!source)
			continue;
		finding_say(finding, " Its input is live");
		if (source->stage->facts.declared_fps)
			finding_say(finding, " and sends %.4g frames a second",
				    source->stage->facts.declared_fps);
		finding_say(
			finding,
			", so a backlog grows in the socket: frames were up to %s old when they were read.",
			units_time((double)source->stage->facts.behind).text);
		finding_advise(
			finding,
			" To stay current meanwhile, read on a thread of its own and keep only the newest frame.");
	}
}
