// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"

#include "analysis/bottleneck.h"
#include "analysis/outlier.h"
#include "analysis/paths.h"

int analysis_summarize(const struct profile *profile, struct summary *summary)
{
	struct graph graph;
	int err = graph_summarize(&graph, profile, summary);

	err = err ?: outliers_find(summary);
	err = err ?: bottleneck_judge(profile, &graph, summary);
	err = err ?: paths_find(profile, summary);
	graph_release(&graph);
	if (err)
		summary_release(summary);
	return err;
}
