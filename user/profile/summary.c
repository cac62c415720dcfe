// SPDX-License-Identifier: MIT
#include "profile/summary.h"

#include <stdlib.h>

#include "model/names.h"

bool figures_have_losses(const struct figures *figures)
{
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (figures->losses[cause].packets)
			return true;
	return figures->dropped;
}

bool figures_are_used(const struct figures *figures)
{
	return figures->counter || figures->ongoing || figures->unknown ||
	       figures_have_losses(figures);
}

uint64_t pipeline_shape(const struct pipeline_summary *pipeline)
{
	uint64_t shape = !!pipeline->overall;

	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < pipeline->modules[i].process_count; j++)
			shape += pipeline->modules[i].processes[j].role.place;
	return shape;
}

bool pipeline_is_nested(const struct pipeline_summary *pipeline)
{
	return pipeline->module_count && pipeline->modules[0].processes[0].flags & STAGE_NESTED;
}

struct stack_summary *summary_add_stacks(struct summary *summary, const struct stacks *stacks,
					 const struct stack_time *times, size_t count)
{
	struct stack_summary *added = calloc(1, sizeof(*added));

	if (!added)
		return NULL;
	added->next = summary->stack_summaries;
	summary->stack_summaries = added;
	return call_tree_build(&added->all, stacks, times, count) ? NULL : added;
}

static void pipeline_release(struct pipeline_summary *pipeline)
{
	for (size_t i = 0; i < pipeline->module_count; i++) {
		struct module_summary *module = &pipeline->modules[i];

		for (size_t j = 0; j < module->process_count; j++)
			free(module->processes[j].streams);
		free(module->processes);
	}
	free(pipeline->modules);
	free(pipeline->gauges);
	if (pipeline->overall)
		free(pipeline->overall->streams);
	free(pipeline->overall);
	free(pipeline->reason);
	free(pipeline->outliers);
}

void summary_release_paths(struct summary *summary)
{
	while (summary->path_count)
		free(summary->paths[--summary->path_count].parts);
	free(summary->paths);
	summary->paths = NULL;
}

void summary_release(struct summary *summary)
{
	for (size_t i = 0; i < summary->pipeline_count; i++)
		pipeline_release(&summary->pipelines[i]);
	free(summary->pipelines);
	for (struct stack_summary *stacks; (stacks = summary->stack_summaries); free(stacks)) {
		summary->stack_summaries = stacks->next;
		call_tree_release(&stacks->all);
		call_tree_release(&stacks->slowest.tree);
		call_tree_release(&stacks->usual.tree);
		call_tree_release(&stacks->longest);
	}
	free(summary->edges);
	summary_release_paths(summary);
	free(summary->findings);
	free(summary->what_if);
	free(summary->stalls);
	*summary = (struct summary){ 0 };
}
