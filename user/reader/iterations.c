// SPDX-License-Identifier: MIT
#include "reader/iterations.h"

#include <errno.h>
#include <inttypes.h>

#include "reader/query.h"

static int check_points(const struct steps *steps, const struct query *query)
{
	static const char *const options[] = { "step", "fp-point", "bp-point", "reduce" };
	const char *patterns[] = { steps->points.step, steps->points.fp, steps->points.bp,
				   steps->points.reduce };

	for (int role = 0; role < ROLE_COUNT; role++)
		if (patterns[role] && !steps->roles[role].count)
			return error_set(
				&query->owner->error, -ENOENT,
				"no span in %s matches '%s': give --%s a module or a process "
				"that 'stagetrace report' lists",
				query->name, patterns[role], options[role]);
	return 0;
}

int iterations_find(struct stagetrace_trace *trace, struct steps *steps, int64_t *start)
{
	struct stagetrace_selection chosen = trace->selection;
	struct query_extras extras = { .observer = { .see = steps_see, .context = steps } };
	struct summary summary;
	struct query *query;
	const char *points[] = { steps->points.step, steps->points.fp ?: "", steps->points.bp ?: "",
				 steps->points.reduce, NULL };
	int status;

	trace->wanted_spans = points;
	trace->selection = (struct stagetrace_selection)STAGETRACE_SELECT_ALL;
	status = query_open_with(&query, trace, (struct filter){ .pipeline = chosen.pipeline },
				 WINDOW_ALL);
	if (query) {
		steps->names = &query->trace->names;
		*start = query->trace->info.start.monotonic;
		status = query_summarize(query, &extras, &summary);
		if (!status && steps_finish(steps))
			status = error_no_memory(&trace->error);
		status = status ?: check_points(steps, query);
		summary_release(&summary);
		query_close(query);
	}
	steps->names = NULL;
	trace->wanted_spans = NULL;
	trace->selection = chosen;
	return status;
}

/* An iteration runs from the end of the step before, so that it includes the wait for data. */
static int choose(struct stagetrace_trace *trace, const struct steps *steps, struct window *window)
{
	uint64_t first = trace->selection.first_iteration, last = trace->selection.last_iteration;

	if (trace->selection.last_iteration < 0)
		last = first;
	if (!steps->count || first > steps->count)
		return error_set(&trace->error, -ERANGE,
				 "there is no iteration %" PRIu64 ": the trace has %zu", first,
				 steps->count);
	if (steps->list[0].pipeline != steps->list[steps->count - 1].pipeline)
		return error_set(
			&trace->error, -EINVAL,
			"several pipelines have iterations: choose one with --pipeline, or a rank with --step MODULE/PROCESS");
	window->from = steps->list[first - 1].since - (first == 1);
	window->to = steps->list[MIN(last, steps->count) - 1].end;
	return 0;
}

int iterations_window(struct stagetrace_trace *trace, struct window *window)
{
	struct steps steps = { .points.step = trace->selection.step ?: ITERATIONS_DEFAULT_STEP };
	int64_t start;
	int status = iterations_find(trace, &steps, &start) ?: choose(trace, &steps, window);

	steps_release(&steps);
	return status;
}
