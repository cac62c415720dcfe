// SPDX-License-Identifier: MIT
#include "analysis/stage_divisions.h"

#include "analysis/wait_graph.h"

int divisions_find(const struct profile *profile, const struct graph *graph, struct window window,
		   struct division *divisions, double *covered)
{
	struct wait_graph waits;
	int err = wait_graph_open(&waits, profile, graph);

	*covered = 0;
	for (size_t i = 0; !err && i < wait_graph_slices(&waits); i++) {
		const struct slice *slice = &profile->activity.slices[i];
		int64_t from = MAX(slice->from, window.from), to = MIN(slice->to, window.to);

		if (from >= to || slice->has_gap)
			continue;
		err = wait_graph_load(&waits, slice);
		*covered += (double)(to - from);
		for (size_t j = 0; j < waits.count; j++)
			for (const struct place *place = waits.threads[j].places;
			     place->stage != NO_STAGE; place++)
				division_add(&divisions[place->stage], &place->division,
					     (double)(to - from) / waits.length);
	}
	wait_graph_close(&waits);
	return err;
}
