/* SPDX-License-Identifier: MIT */
/*
 * A shorter summary, for the text's tables. The stages that a bin made for itself become one row.
 * In a long report, so do the stages that do one job for different cameras, and like pipelines
 * share a table. What the report names as a cause stays apart from the rest.
 */
#ifndef FORMATS_REPORT_FOLD_H
#define FORMATS_REPORT_FOLD_H

#include "base/allocations.h"
#include "profile/summary.h"

struct fold {
	const struct summary *summary;
	/* They borrow from the summary. A folded row has no streams, and only the text's figures.
	 */
	struct pipeline_summary *pipelines;
	size_t pipeline_count;
	bool has_bins, has_likes;
	struct allocations memory;
};

/* Gives 0 or -ENOMEM. fold_release() follows in any case. */
int fold_make(struct fold *fold, const struct summary *summary);
void fold_release(struct fold *fold);

#endif
