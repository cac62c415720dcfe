// SPDX-License-Identifier: MIT
#include "reader/path_selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "base/util.h"

void paths_add_clock_errors(struct summary *summary, const struct trace *trace)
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

void paths_take_selected(struct summary *summary, struct summary *whole,
			 const struct filter *filter)
{
	summary->paths = whole->paths;
	summary->broken_links = whole->broken_links;
	summary->frames_past_paths = whole->frames_past_paths;
	summary->frames_past_inputs = whole->frames_past_inputs;
	for (size_t i = 0; i < whole->path_count; i++)
		if (is_selected(filter, summary, &whole->paths[i]))
			summary->paths[summary->path_count++] = whole->paths[i];
		else
			free(whole->paths[i].parts);
	whole->paths = NULL;
	whole->path_count = 0;
}
