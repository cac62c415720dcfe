/* SPDX-License-Identifier: MIT */
/*
 * Shortens the tables of the text and HTML reports by folding several rows into one. The stages
 * that a GStreamer bin, such as decodebin, created for itself become one row. In a long report, so
 * do the stages that do the same job for different cameras, and similar pipelines share a table. A
 * stage that a finding names is kept apart from those that it does not.
 */
#ifndef FORMATS_REPORT_FOLD_H
#define FORMATS_REPORT_FOLD_H

#include "base/allocations.h"
#include "profile/summary.h"

#define FOLD_BINS_KEY \
	"[NAME]: the stages that this bin made for itself. Frames are those that left it."
#define FOLD_SIMILAR_KEY \
	"NAME +N: it and N like it. The counts and the mean are of all, and the rest of the worst."

struct fold {
	const struct summary *summary;
	/*
	 * The folded pipelines, which point into @summary. A folded row has no streams, and has
	 * only the figures that the text report shows.
	 */
	struct pipeline_summary *pipelines;
	size_t pipeline_count;
	bool has_bins, has_similar;
	/* For each stage, the id plus one of the stage whose row it was folded into, or zero. */
	uint32_t *leaders;
	struct allocations memory;
};

/* Returns 0 or -ENOMEM. Call fold_release() in either case. */
int fold_make(struct fold *fold, const struct summary *summary);
void fold_release(struct fold *fold);

/* The stage whose row @stage was folded into, or @stage itself if it was not folded. */
uint32_t fold_leader(const struct fold *fold, uint32_t stage);

#endif
