// SPDX-License-Identifier: MIT
#include "analysis/zoom.h"

#define ZOOM_BUCKETS 128
/* A finding that lasts for this many of the whole trace's buckets shows well enough in those. */
#define ENOUGH_BUCKETS 12
/* Before and after the finding, at the least. */
#define MARGIN (2 * NS_PER_S)

bool zoom_init(struct zoom *zoom, const struct excerpt_source *source,
	       const struct excerpt *excerpt)
{
	struct window extent = source->extent;
	struct window when =
		finding_window(&source->summary->findings[excerpt->finding], 0, extent);
	int64_t width = source->curves->width, margin = MAX((when.to - when.from) / 2, MARGIN);
	/* A whole number of seconds into the report, so that the intervals start at round times. */
	struct window part = { extent.from + MAX(when.from - margin - extent.from, 0) / NS_PER_S *
						     NS_PER_S,
			       MIN(time_shift(when.to, margin), extent.to) };

	if ((when.to - when.from) / ENOUGH_BUCKETS >= width || part.to <= part.from)
		return false;
	*zoom = (struct zoom){ .names = source->names, .excerpt = excerpt };
	curves_init(&zoom->curves, part, part, ZOOM_BUCKETS);
	return zoom->curves.width <= width / 2;
}

bool zoom_has_stage(const struct zoom *zoom, uint32_t stage)
{
	const struct stage_name *name = &zoom->names->stages[stage];

	if (stage >= zoom->excerpt->stage_count || name->flags & STAGE_LOAD)
		return false;
	return zoom->excerpt->stages[stage] || !name->module || name->flags & STAGE_GAUGE;
}

void zoom_see_visit(void *context, const struct visit *visit)
{
	struct zoom *zoom = context;

	if (zoom_has_stage(zoom, visit->stage))
		curves_see(&zoom->curves, visit);
}

void zoom_see_gauge(void *context, const struct event *sample)
{
	struct zoom *zoom = context;

	curves_take(&zoom->curves, sample, 1);
}
