// SPDX-License-Identifier: MIT
#include "reader/query.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/what_if/what_if.h"
#include "base/memstream.h"
#include "base/units.h"
#include "formats/report/report.h"
#include "profile/row_limit.h"
#include "reader/path_selection.h"
#include "reader/unmatched.h"
#include "store/read_ahead.h"

/*
 * Reading starts this long before a window, to see where its frames came from. A dump's reach
 * blocks say how far back that is, except in an old dump from before paths were measured. They say
 * nothing of sources in another dump, so a merge starts earlier still.
 */
#define LEAD_TIME NS_PER_S
#define MERGED_LEAD_TIME (30 * NS_PER_S)

static int query_check_window(const struct query *query)
{
	const struct trace_info *info = &query->trace->info;
	int64_t length = info->end.monotonic - info->start.monotonic;

	if (query->owner->selection.from < length)
		return 0;
	return error_set(&query->owner->error, -ERANGE,
			 "the window is empty: %s lasts only %s, so give an earlier --from",
			 query->name, units_time(length).text);
}

bool query_has_pipe(const struct query *query)
{
	const struct stagetrace_trace *trace = query->owner;

	for (size_t i = 0; i < trace->count; i++)
		if (trace_file_is_pipe(trace->entries[i].file))
			return true;
	return false;
}

static int query_focus(struct query *query)
{
	struct window read = query->window;

	if (read.from != INT64_MIN)
		read.from = time_shift(read.from,
				       query->alignment.count > 1 ? -MERGED_LEAD_TIME : -LEAD_TIME);
	if (read.to != INT64_MAX)
		read.to = time_shift(read.to, SETTLING_TIME);
	return trace_focus(query->trace, read.from, read.to, 0, &query->owner->error);
}

static int query_choose_window(struct query *query)
{
	const struct stagetrace_selection *selection = &query->owner->selection;
	const struct trace_info *info = &query->trace->info;
	struct error *error = &query->owner->error;
	int status = 0;

	if (!query_has_pipe(query)) {
		status = query->trace->measure(query->trace, error) ?: query_check_window(query);
		query->span = (struct window){ info->start.monotonic, info->end.monotonic };
	}
	if (selection->from >= 0)
		query->window.from = time_shift(info->start.monotonic, selection->from);
	if (selection->to >= 0)
		query->window.to = time_shift(info->start.monotonic, selection->to);
	if (selection->last >= 0)
		query->window = (struct window){ time_shift(info->end.monotonic, -selection->last),
						 info->end.monotonic };
	if (selection->first_iteration >= 0)
		query->window = query->iterations;
	query->windowed = query->window.from != INT64_MIN || query->window.to != INT64_MAX;
	return status ?: query_focus(query);
}

/* Reading ahead takes a copy of the names. It also gains little for JSON, which is in memory. */
static bool query_has_many_names(const struct query *query)
{
	const struct chrome_file *file = query->alignment.entries[0]->file->json;

	return file && file->spans.sites.count > NAMES_MAX_STAGES;
}

static int query_start(struct query *query)
{
	struct error *error = &query->owner->error;
	struct alignment *alignment = &query->alignment;
	int status = alignment_open(alignment, query->owner, error);

	if (status)
		return status;
	if (alignment->count > 1 || alignment->parts[0].shift || alignment->parts[0].label ||
	    filter_is_set(&query->filter))
		status = trace_merge_open(&query->trace, alignment->parts, alignment->count,
					  &query->filter, &alignment->warnings, error);
	else
		query->trace = alignment->parts[0].trace;
	status = status ?: query_choose_window(query);
	if (status)
		return status;
	query->other_streams = names_stream(&query->trace->names, NAMES_OTHER_STREAMS);
	if (query->other_streams < 0)
		return error_no_memory(error);
	return query_has_many_names(query) ? 0 : read_ahead_start(&query->trace, error);
}

/* A trace with nothing in it is read as an empty array. */
static int query_start_empty(struct query *query)
{
	static const struct chrome_file nothing;

	query->name = "the trace";
	return chrome_reader_open(&query->trace, &nothing, 0, NULL, &query->owner->error);
}

int query_open_with(struct query **result, struct stagetrace_trace *owner, struct filter filter,
		    struct window iterations)
{
	struct query *query = calloc(1, sizeof(*query));
	int status;

	*result = NULL;
	if (!query)
		return error_no_memory(&owner->error);
	query->owner = owner;
	query->name = owner->count == 1 ? owner->entries[0].file->name : "the merged trace";
	query->filter = filter;
	query->window = WINDOW_ALL;
	query->iterations = iterations;
	status = owner->count ? query_start(query) : query_start_empty(query);
	if (status)
		query_close(query);
	else
		*result = query;
	return status;
}

void query_close(struct query *query)
{
	for (struct query *next; query; query = next) {
		next = query->unfiltered;
		if (query->trace)
			query->trace->close(query->trace);
		alignment_release(&query->alignment);
		free(query);
	}
}

static double query_share(const struct query *query, int64_t time)
{
	double length = (double)(query->span.to - query->span.from);

	return length > 0 ? MIN(MAX((double)(time - query->span.from) / length, 0), 1) : -1;
}

static int query_feed(struct query *query, struct event_sink sink)
{
	struct error *error = &query->owner->error;
	const struct event *events;
	int count;

	while ((count = query->trace->read(query->trace, &events, error)) > 0) {
		int status = sink.write(sink.context, events, count);

		if (status == -EIO)
			return error_set(error, status, "cannot write the output");
		if (status == -E2BIG)
			return error_set(
				error, status,
				"%s has over %s pairs of a stage and a stream, which is "
				"more than a profile can hold: choose some with --module or "
				"--stream",
				query->name, units_count(LINEAGE_MAX_SITES).text);
		if (status)
			return error_no_memory(error);
		ticker_tell(&query->owner->ticker, "Going through the events",
			    query_share(query, events[count - 1].time));
	}
	ticker_tell(&query->owner->ticker, NULL, 1);
	return count ?: query_check_window(query);
}

int query_replay(struct query *query, struct event_sink sink)
{
	struct row_limit limit = { .names = &query->trace->names,
				   .sink = sink,
				   .other = query->other_streams,
				   .max_rows = ROW_LIMIT_MAX,
				   .max_closed_rows = ROW_LIMIT_MAX };
	int status = query_feed(query, (struct event_sink){ row_limit_write, &limit });

	row_limit_release(&limit);
	return status;
}

struct tee {
	struct event_sink first;
	struct profile *profile;
};

static int tee_write(void *context, const struct event *events, size_t count)
{
	const struct tee *tee = context;
	int status = tee->first.write ? tee->first.write(tee->first.context, events, count) : 0;

	return status ?: profile_write(tee->profile, events, count);
}

static int query_predict(const struct query *query, const struct profile *profile,
			 struct summary *summary)
{
	struct what_if_input input = { profile, query->owner->what_if, query_is_partial(query) };

	return what_if_answer(&input, summary, &query->owner->error);
}

static int query_pass(struct query *query, const struct query_extras *extras,
		      struct summary *summary, bool *linked)
{
	struct tee tee = { extras->sink, profile_new(&query->trace->names, query->window) };
	int status;

	*summary = (struct summary){ 0 };
	if (!tee.profile)
		return error_no_memory(&query->owner->error);
	profile_observe(tee.profile, extras->observer);
	profile_observe_routes(tee.profile, extras->route_observer);
	if (extras->keeps_calls)
		profile_keep_calls(tee.profile);
	if (extras->slowest)
		slowest_follow(extras->slowest, profile_lineage(tee.profile));
	status = query_replay(query, (struct event_sink){ tee_write, &tee });
	/* A dump tells this only once its program has started. */
	profile_set_cores(tee.profile, query->trace->info.millicores);
	if (!status && (profile_settle(tee.profile) || analysis_summarize(tee.profile, summary)))
		status = error_no_memory(&query->owner->error);
	if (!status && extras->predicts)
		status = query_predict(query, tee.profile, summary);
	if (!status)
		profile_finish(tee.profile);
	*linked = profile_lineage(tee.profile)->links;
	profile_free(tee.profile);
	return status;
}

/*
 * A path must have the same figures with a filter as without. So read the trace once more,
 * unfiltered, and take the selected paths from that pass.
 */
static int query_take_whole_paths(struct query *query, struct summary *summary)
{
	struct summary whole = { 0 };
	bool linked;
	int status = query_open_with(&query->unfiltered, query->owner, (struct filter){ 0 },
				     query->iterations);

	if (!query->unfiltered)
		return status;
	status = query_pass(query->unfiltered, &(struct query_extras){ 0 }, &whole, &linked);
	if (!status) {
		paths_add_clock_errors(&whole, query->unfiltered->trace);
		paths_take_selected(summary, &whole, &query->filter);
	}
	summary_release(&whole);
	return status;
}

int query_profile(struct query *query, const struct query_extras *extras, struct summary *summary)
{
	bool hides_stages = query->filter.module || query->filter.device, linked = false;
	int status = query_pass(query, extras, summary, &linked);

	if (status)
		return status;
	if (!hides_stages && !(linked && filter_is_set(&query->filter))) {
		paths_add_clock_errors(summary, query->trace);
		return 0;
	}
	summary_release_paths(summary);
	summary->broken_links = summary->frames_past_paths = summary->frames_past_inputs = 0;
	if (!hides_stages && (query_has_pipe(query) || query_take_whole_paths(query, summary)))
		trace_remark(
			&query->trace->info,
			"Paths are left out: the filter hides part of their way, and the trace "
			"could not be read again without it.");
	return 0;
}

int query_summarize(struct query *query, const struct query_extras *extras, struct summary *summary)
{
	return query_profile(query, extras, summary) ?: query_conclude(query, summary);
}

static void print_warnings(FILE *out, const struct query *query, const struct summary *summary)
{
	report_warnings(out, &query->trace->info, summary);
	if (summary->events || filter_is_set(&query->filter))
		return;
	fprintf(out, "%s has no frames%s\n", query->name,
		query->windowed ? " in this window: try a wider one" :
				  ": its text report says why that may be");
}

static int withdraw_findings(struct summary *summary)
{
	struct finding *finding;

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		free(summary->pipelines[i].reason);
		summary->pipelines[i].bottleneck = summary->pipelines[i].reason = NULL;
	}
	summary->finding_count = 0;
	finding = finding_add(summary, FINDING_UNKNOWN, NULL, NULL, FINDING_NO_STAGE);
	if (!finding)
		return -ENOMEM;
	finding_say(finding, "No cause is named, since the filter hides part of the load.");
	finding_advise(finding, "Leave out --module, --stream and --device to get the findings.");
	return 0;
}

int query_conclude(struct query *query, struct summary *summary)
{
	struct stagetrace_trace *owner = query->owner;
	size_t size;
	FILE *out;

	if (query_is_partial(query) && withdraw_findings(summary))
		return error_no_memory(&owner->error);
	if (!summary->events && filter_is_set(&query->filter))
		trace_remark(&query->trace->info, "No frame passes the filter.");
	if (unmatched_remark(&query->trace->info, &query->filter, &query->alignment))
		return error_no_memory(&owner->error);
	if (summary->pauses)
		trace_remark(&query->trace->info,
			     "This covers %s separate flight dumps. The time between them was not "
			     "kept, and is left out of the rates, utilization and stalls.",
			     units_count(summary->pauses + 1).text);
	free(owner->warnings);
	owner->warnings = NULL;
	out = memstream_open(&owner->warnings, &size);
	if (out)
		print_warnings(out, query, summary);
	return out && !fclose(out) ? 0 : error_no_memory(&owner->error);
}

struct window query_extent(const struct query *query)
{
	const struct trace_info *info = &query->trace->info;
	int64_t from = MAX(query->window.from, info->start.monotonic);

	return (struct window){ from, MAX(MIN(query->window.to, info->end.monotonic), from) };
}
