// SPDX-License-Identifier: MIT
#include "reader/path_selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"

static void clock_errors_add(const struct trace *trace, struct summary *summary)
{
	for (size_t i = 0; i < summary->path_count; i++) {
		struct path_summary *path = &summary->paths[i];
		int64_t from =
			trace->info.clock_errors[trace->names.stages[path->from.stage].origin];
		int64_t to = trace->info.clock_errors[trace->names.stages[path->to.stage].origin];

		if (path->crosses_boards && from && to)
			path->clock_error = (double)(from + to) / NS_PER_MS;
	}
}

static bool has_pipeline(const struct summary *summary, const char *name)
{
	for (size_t i = 0; name && i < summary->pipeline_count; i++)
		if (summary->pipelines[i].module_count && !strcmp(summary->pipelines[i].name, name))
			return true;
	return false;
}

static bool is_selected(const struct filter *filter, const struct summary *summary,
			const struct path_summary *path)
{
	bool passes = has_pipeline(summary, path->from.pipeline) ||
		      has_pipeline(summary, path->to.pipeline);

	for (size_t i = 0; i < path->part_count && !passes; i++)
		passes = has_pipeline(summary, path->parts[i].label.pipeline);
	return passes && (!filter->stream || pattern_matches(filter->stream, path->stream));
}

static int paths_take_from_whole(struct query *query, struct summary *summary)
{
	struct summary whole = { 0 };
	int status = query_open_unfiltered(&query->unfiltered, query->owner);

	status = status ?: query_profile(query->unfiltered, &(struct query_extras){ 0 }, &whole);
	if (!status) {
		summary->paths = whole.paths;
		summary->broken_links = whole.broken_links;
		for (size_t i = 0; i < whole.path_count; i++)
			if (is_selected(&query->filter, summary, &whole.paths[i]))
				summary->paths[summary->path_count++] = whole.paths[i];
			else
				free(whole.paths[i].parts);
		whole.paths = NULL;
		whole.path_count = 0;
	}
	summary_release(&whole);
	return status;
}

void path_selection_apply(struct query *query, struct summary *summary, bool linked)
{
	const struct filter *filter = &query->filter;
	bool hides_stages = filter->module || filter->device;

	if (!hides_stages && !(linked && filter_is_set(filter))) {
		clock_errors_add(query->trace, summary);
		return;
	}
	summary_release_paths(summary);
	summary->broken_links = 0;
	if (!hides_stages && (query_has_pipe(query) || paths_take_from_whole(query, summary)))
		trace_remark(
			&query->trace->info,
			"Paths are left out: the filter hides part of their way, and the trace "
			"could not be read again without it.");
}
