// SPDX-License-Identifier: MIT
#include "analysis/closeup.h"

#define CLOSEUP_BUCKETS 128
/* A finding that lasts for this many of the whole trace's buckets shows well enough in those. */
#define ENOUGH_BUCKETS 12
/* Before and after the finding, at the least. */
#define MARGIN (2 * NS_PER_S)

bool closeup_init(struct closeup *closeup, const struct excerpt_source *source,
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
	*closeup = (struct closeup){ .names = source->names, .excerpt = excerpt };
	curves_init(&closeup->curves, part, part, CLOSEUP_BUCKETS);
	return closeup->curves.width <= width / 2;
}

bool closeup_has_stage(const struct closeup *closeup, uint32_t stage)
{
	const struct stage_name *name = &closeup->names->stages[stage];

	if (stage >= closeup->excerpt->stage_count || name->flags & STAGE_LOAD)
		return false;
	return closeup->excerpt->stages[stage] || !name->module || name->flags & STAGE_GAUGE;
}

void closeup_see_visit(void *context, const struct visit *visit)
{
	struct closeup *closeup = context;

	if (closeup_has_stage(closeup, visit->stage))
		curves_see(&closeup->curves, visit);
}

void closeup_see_gauge(void *context, const struct event *sample)
{
	struct closeup *closeup = context;

	curves_take(&closeup->curves, sample, 1);
}
