// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"

#include <errno.h>
#include <string.h>

#include "analysis/backlog.h"
#include "analysis/gc_pauses.h"
#include "analysis/dead_end.h"
#include "analysis/drops.h"
#include "analysis/health.h"
#include "analysis/latency.h"
#include "analysis/limit.h"
#include "analysis/outlier.h"
#include "analysis/pace.h"
#include "analysis/paths.h"
#include "analysis/ranking.h"
#include "analysis/remarks.h"
#include "analysis/stall.h"
#include "analysis/streams.h"
#include "analysis/throttling.h"
#include "analysis/top_functions.h"
#include "analysis/waste.h"
#include "base/array.h"
#include "profile/summarize.h"
#include "profile/stack_tally.h"

/* The finders run in this order. Each skips the symptoms that the findings so far explain. */
static int (*const finders[])(const struct profile *, const struct graph *, struct summary *) = {
	stalls_find,  limits_find,  waste_find, drops_find,  dead_ends_find,
	latency_find, streams_find, pace_find,	health_find,
};

/* A pipeline's bottleneck is its first finding of that kind. */
static int pipelines_name_bottlenecks(struct summary *summary)
{
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < summary->finding_count && !pipeline->bottleneck; j++) {
			const struct finding *finding = &summary->findings[j];

			if (finding->kind != FINDING_BOTTLENECK ||
			    strcmp(finding->place.pipeline, pipeline->name) != 0)
				continue;
			pipeline->bottleneck = finding->place.module;
			pipeline->reason = strdup(finding->text);
			if (!pipeline->reason)
				return -ENOMEM;
		}
	}
	return 0;
}

int analysis_summarize(const struct profile *profile, struct summary *summary)
{
	struct graph graph;
	int err = graph_summarize(&graph, profile, summary);

	/* The finders walk the list, which C allows only if it is not NULL. */
	err = err ?: array_reserve(summary->findings, summary->finding_capacity, 1);
	err = err ?: outliers_find(summary);
	err = err ?: paths_find(profile, summary);
	if (!err && profile->stacks)
		err = stack_tally_summarize_paths(profile->stacks, profile->names, summary);
	for (size_t i = 0; i < ARRAY_SIZE(finders) && !err; i++) {
		err = finders[i](profile, &graph, summary);
		findings_prune(summary);
	}
	if (!err) {
		findings_rank(profile, &graph, summary);
		remarks_add(profile, &graph, summary);
		throttling_add(profile, &graph, summary);
		gc_pauses_explain(&graph, summary);
		backlog_explain(&graph, summary);
	}
	err = err ?: top_functions_name(profile, summary);
	err = err ?: pipelines_name_bottlenecks(summary);
	graph_release(&graph);
	if (err)
		summary_release(summary);
	return err;
}
