/* SPDX-License-Identifier: MIT */
/*
 * The functions that write the data of the HTML report. Each adds its members to the JSON object
 * that is open. Times are ns after the recording's start. Figures that the text report also has are
 * formatted in C, by that report's own functions, so that the two cannot disagree.
 */
#ifndef FORMATS_REPORT_PAGE_PARTS_H
#define FORMATS_REPORT_PAGE_PARTS_H

#include "formats/report/page_buffer.h"
#include "formats/report/report.h"
#include "formats/report/rows.h"

/* A stage's row, as the text report has it when nothing is folded. */
struct page_stage {
	struct row row;
	size_t order; /* among all the rows */
	double weight;
	double all_own_time; /* for a nested span: spans_own_time() of its pipeline */
};

struct page {
	struct page_buffer *out;
	const struct report *report;
	/*
	 * The most important first. Once page_tables() is done, only those that there was room for.
	 */
	struct page_stage *stages;
	size_t stage_count, stage_capacity;
	bool *is_shown; /* by a stage's id */
};

static inline int64_t page_time(const struct page *page, int64_t time)
{
	return time - page->report->info->start.monotonic;
}

static inline const char *page_stream_name(const char *name)
{
	return *name ? name : "(unnamed)";
}

/* Out of memory, each sets out->bytes.failed. */
void page_findings(struct page *page);
void page_tables(struct page *page);
void page_paths(struct page *page);
void page_frames(struct page *page);
void page_stacks(struct page *page);
void page_curves(struct page *page);

#endif
