// SPDX-License-Identifier: MIT
#include "formats/report/format.h"

#include <errno.h>
#include <stdlib.h>

#include "reader/page_facts.h"
#include "reader/selection.h"

/* On a page, unless another number was asked for. */
#define PAGE_SLOWEST 10

/* What a report gathers beside the profile. */
struct findings {
	struct slowest *slowest; /* or NULL */
	struct frame_names frame_names;
	bool for_page, keeps_calls;
	struct page_facts page;
	struct summary summary;
};

static void see_frame(void *context, const struct visit *frame)
{
	struct findings *findings = context;

	slowest_see(findings->slowest, frame);
	frame_names_see(&findings->frame_names, frame);
	if (findings->for_page)
		page_facts_see(&findings->page, frame);
}

static int gather(struct findings *findings, struct query *query)
{
	size_t wanted = query->owner->slowest ?: findings->for_page * PAGE_SLOWEST;
	struct query_extras extras = { .keeps_calls = findings->keeps_calls, .predicts = true };

	if (wanted) {
		findings->slowest = slowest_new(query->window, wanted);
		if (!findings->slowest)
			return error_no_memory(&query->owner->error);
		extras.slowest = findings->slowest;
		findings->frame_names.names = &query->trace->names;
		findings->frame_names.window = query->window;
		extras.observer = (struct visit_observer){ .see = see_frame, .context = findings };
	}
	if (findings->for_page) {
		page_facts_init(&findings->page, query);
		extras.sink = (struct event_sink){ page_facts_take, &findings->page };
	}
	return query_summarize(query, &extras, &findings->summary);
}

static int print(struct findings *findings, const struct query *query,
		 const struct report_format *format, FILE *out)
{
	struct window extent = query_extent(query);
	struct report report = { .summary = &findings->summary,
				 .info = &query->trace->info,
				 .duration = extent.to - extent.from,
				 .windowed = query->windowed,
				 .from = extent.from - query->trace->info.start.monotonic,
				 .streams = query->owner->streams,
				 .all = query->owner->all,
				 .colour = query->owner->colour,
				 .partial = query_is_partial(query),
				 .names = &query->trace->names,
				 .frame_names = &findings->frame_names };
	int count = findings->slowest ? slowest_finish(findings->slowest, &report.journeys) : 0;

	if (count < 0 || findings->frame_names.status)
		return -1;
	report.journey_count = count;
	if (findings->for_page && page_facts_finish(&findings->page, &report))
		return -1;
	return format->print(out, &report);
}

int reader_report(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out)
{
	const struct report_format *row = &report_formats[format - STAGETRACE_REPORT_TEXT];
	struct findings findings = { .for_page = row->traits & REPORT_CHARTS,
				     .keeps_calls = row->traits & REPORT_CALLS };
	struct query *query;
	int status = query_open(&query, trace);

	if (!query)
		return status;
	status = gather(&findings, query);
	if (!status && format == STAGETRACE_REPORT_FOLDED && !findings.summary.stack_summaries)
		status = error_set(&trace->error, -ENODATA,
				   "%s has no call stacks here: record with --stacks", query->name);
	if (!status && print(&findings, query, row, out))
		status = error_no_memory(&trace->error);
	slowest_free(findings.slowest);
	frame_names_release(&findings.frame_names);
	page_facts_release(&findings.page);
	summary_release(&findings.summary);
	query_close(query);
	return status;
}
