// SPDX-License-Identifier: MIT
#include "reader/diff_side.h"

#include "reader/selection.h"

int diff_side_read(struct diff_side *side, struct stagetrace_trace *trace)
{
	struct series *series = &side->series;
	struct query_extras extras = { .observer = { .see = series_see, .context = series },
				       .route_observer = { series_see_route, series },
				       .sink = { series_write, series } };
	int status = query_open(&side->query, trace);

	if (!side->query)
		return status;
	series->names = &side->query->trace->names;
	series->window = side->query->window;
	status = query_summarize(side->query, &extras, &side->summary);
	if (status || series->status)
		return status ?: error_no_memory(&trace->error);
	series_finish(series);
	/*
	 * With a filter, the paths may come from a second pass. Their stage ids would not match the
	 * series, so leave them out.
	 */
	if (side->query->unfiltered)
		summary_release_paths(&side->summary);
	return 0;
}

void diff_side_release(struct diff_side *side)
{
	summary_release(&side->summary);
	series_release(&side->series);
	query_close(side->query);
}
