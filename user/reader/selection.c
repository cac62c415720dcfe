// SPDX-License-Identifier: MIT
#include "reader/selection.h"

#include "reader/iterations.h"

int query_open(struct query **query, struct stagetrace_trace *owner)
{
	const struct stagetrace_selection *selection = &owner->selection;
	const struct filter filter = { selection->pipeline, selection->module, selection->stream,
				       selection->device };
	struct window iterations = WINDOW_ALL;
	int status = owner->count && selection->first_iteration >= 0 ?
			     iterations_window(owner, &iterations) :
			     0;

	*query = NULL;
	return status ?: query_open_with(query, owner, filter, iterations);
}
