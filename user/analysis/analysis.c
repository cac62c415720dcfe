// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"

#include <errno.h>
#include <string.h>

#include "analysis/limit.h"
#include "analysis/outlier.h"
#include "analysis/paths.h"
#include "analysis/stall.h"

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

	err = err ?: outliers_find(summary);
	err = err ?: stalls_find(profile, &graph, summary);
	err = err ?: limits_find(profile, &graph, summary);
	err = err ?: pipelines_name_bottlenecks(summary);
	err = err ?: paths_find(profile, summary);
	graph_release(&graph);
	if (err)
		summary_release(summary);
	return err;
}
