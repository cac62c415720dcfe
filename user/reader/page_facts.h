/* SPDX-License-Identifier: MIT */
/*
 * Gathers what the HTML report needs beside the summary: the curves, and the frames around each
 * finding.
 */
#ifndef READER_PAGE_FACTS_H
#define READER_PAGE_FACTS_H

#include "formats/report/report.h"
#include "reader/query.h"

#define PAGE_MAX_FINDINGS 32
#define PAGE_MAX_ZOOMS 4

struct page_facts {
	const struct query *query;
	int64_t opened_start; /* the trace's start as a selection counts from it, before any
				 stretching */
	struct curves curves;
	struct latest_visits latest;
	struct excerpt excerpts[PAGE_MAX_FINDINGS];
	size_t excerpt_count;
	struct zoom zooms[PAGE_MAX_ZOOMS];
	size_t zoom_count;
	char title[NAMES_MAX_LENGTH + 32];
};

/* Before the query is replayed. page_facts_release() follows. */
void page_facts_init(struct page_facts *facts, const struct query *query);

void page_facts_see(struct page_facts *facts, const struct visit *visit);

/* An event_sink.write. */
int page_facts_take(void *facts, const struct event *events, size_t count);

/*
 * Fill in the page's part of @report, which may read parts of the trace again. Gives 0 or -ENOMEM.
 */
int page_facts_finish(struct page_facts *facts, struct report *report);

/* All zeroes has nothing to release. */
void page_facts_release(struct page_facts *facts);

#endif
