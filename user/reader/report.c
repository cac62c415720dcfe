// SPDX-License-Identifier: MIT
#include "formats/report/format.h"

#include <errno.h>
#include <stdlib.h>

#include "reader/page_facts.h"
#include "reader/selection.h"

/* On a page, unless another number was asked for. */
#define PAGE_SLOWEST 10

/* What a report gathers beside the profile. */
struct report_data {
	struct slowest *slowest; /* or NULL */
	struct frame_names frame_names;
	bool for_page, keeps_calls;
	struct page_facts page;
	struct summary summary;
};

static void see_frame(void *context, const struct visit *frame)
{
	struct report_data *data = context;

	slowest_see(data->slowest, frame);
	frame_names_see(&data->frame_names, frame);
	if (data->for_page)
		page_facts_see(&data->page, frame);
}

static int gather(struct report_data *data, struct query *query)
{
	size_t wanted = query->owner->slowest ?: data->for_page * PAGE_SLOWEST;
	struct query_extras extras = { .keeps_calls = data->keeps_calls, .predicts = true };

	if (wanted) {
		data->slowest = slowest_new(query->window, wanted);
		if (!data->slowest)
			return error_no_memory(&query->owner->error);
		extras.slowest = data->slowest;
		data->frame_names.names = &query->trace->names;
		data->frame_names.window = query->window;
		extras.observer = (struct visit_observer){ .see = see_frame, .context = data };
	}
	if (data->for_page) {
		page_facts_init(&data->page, query);
		extras.sink = (struct event_sink){ page_facts_take, &data->page };
	}
	return query_summarize(query, &extras, &data->summary);
}

static int print(struct report_data *data, const struct query *query,
		 const struct report_format *format, FILE *out)
{
	struct window extent = query_extent(query);
	struct report report = { .summary = &data->summary,
				 .info = &query->trace->info,
				 .duration = extent.to - extent.from,
				 .windowed = query->windowed,
				 .from = extent.from - query->trace->info.start.monotonic,
				 .streams = query->owner->streams,
				 .all = query->owner->all,
				 .colour = query->owner->colour,
				 .partial = query_is_partial(query),
				 .names = &query->trace->names,
				 .frame_names = &data->frame_names };
	int count = data->slowest ? slowest_finish(data->slowest, &report.slow_frames) : 0;
	int status;

	if (count < 0 || data->frame_names.status)
		return -1;
	report.slow_frame_count = count;
	if (data->for_page && page_facts_finish(&data->page, &report))
		return -1;
	/* Otherwise each of millions of small writes would take the lock. */
	flockfile(out);
	status = format->print(out, &report);
	funlockfile(out);
	return status;
}

int reader_report(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out)
{
	const struct report_format *row = &report_formats[format - STAGETRACE_REPORT_TEXT];
	struct report_data data = { .for_page = row->traits & REPORT_CHARTS,
				    .keeps_calls = row->traits & REPORT_CALLS };
	struct query *query;
	int status = query_open(&query, trace);

	if (!query)
		return status;
	status = gather(&data, query);
	if (!status && format == STAGETRACE_REPORT_FOLDED && !data.summary.stack_summaries)
		status = error_set(&trace->error, -ENODATA,
				   "%s has no call stacks here: record with --stacks", query->name);
	if (!status && print(&data, query, row, out))
		status = error_no_memory(&trace->error);
	slowest_free(data.slowest);
	frame_names_release(&data.frame_names);
	page_facts_release(&data.page);
	summary_release(&data.summary);
	query_close(query);
	return status;
}
