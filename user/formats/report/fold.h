/* SPDX-License-Identifier: MIT */
/*
 * A shorter summary, for the tables of the text and the page. The stages that a bin made for itself
 * become one row. In a long report, so do the stages that do one job for different cameras, and
 * like pipelines share a table. What the report names as a cause stays apart from the rest.
 */
#ifndef FORMATS_REPORT_FOLD_H
#define FORMATS_REPORT_FOLD_H

#include "base/allocations.h"
#include "profile/summary.h"

#define FOLD_BINS_KEY \
	"[NAME]: the stages that this bin made for itself. Frames are those that left it."
#define FOLD_LIKES_KEY \
	"NAME +N: it and N like it. The counts and the mean are of all, and the rest of the worst."

struct fold {
	const struct summary *summary;
	/*
	 * They borrow from the summary. A folded row has no streams, and only the text's figures.
	 */
	struct pipeline_summary *pipelines;
	size_t pipeline_count;
	bool has_bins, has_likes;
	uint32_t *leaders; /* by stage: one more than the stage whose row took it in, or zero */
	struct allocations memory;
};

/* Gives 0 or -ENOMEM. fold_release() follows in any case. */
int fold_make(struct fold *fold, const struct summary *summary);
void fold_release(struct fold *fold);

/* The stage of the row that stands for @stage, which may be its own. */
uint32_t fold_leader(const struct fold *fold, uint32_t stage);

#endif
