// SPDX-License-Identifier: MIT
#include "reader/page_facts.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "reader/reread.h"

/* The most visits in all excerpts together, and the most in one. */
#define VISITS_IN_ALL 6400
#define MAX_VISITS 2400

void page_facts_init(struct page_facts *facts, const struct query *query)
{
	struct window extent = query_extent(query);

	facts->query = query;
	facts->opened_start = query->trace->info.start.monotonic;
	if (query_has_pipe(query))
		extent.to = extent.from;
	curves_init(&facts->curves, query->window, extent, CURVES_MAX_BUCKETS);
}

/*
 * Spans of the load phase are left out. They may lie long before the recording, and are no part of
 * the flow of frames.
 */
void page_facts_see(struct page_facts *facts, const struct visit *visit)
{
	const struct query *query = facts->query;
	struct excerpt_visit copy = excerpt_visit_of(visit);

	if (query->trace->names.stages[visit->stage].flags & STAGE_LOAD)
		return;
	curves_see(&facts->curves, visit);
	/* A program that hangs sends no more events, but its frames stay to the end. */
	if (unlikely(visit->left_open))
		copy.end = MAX(copy.end, query_extent(query).to);
	if (copy.end > query->window.from && copy.begin <= query->window.to)
		latest_visits_add(&facts->latest, &copy);
}

int page_facts_take(void *context, const struct event *events, size_t count)
{
	struct page_facts *facts = context;

	curves_take(&facts->curves, events, count);
	return facts->curves.status;
}

/* The excerpts that one more pass over the trace is to fill. */
struct excerpt_list {
	struct excerpt *items;
	size_t count;
};

static void excerpts_see(void *context, const struct visit *visit)
{
	const struct excerpt_list *list = context;
	struct excerpt_visit copy = excerpt_visit_of(visit);

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].is_missing)
			excerpt_add(&list->items[i], &copy);
}

/*
 * Read the trace again for the excerpts whose visits are missing. If that fails, as when a slice
 * has been deleted, they stay missing. Only a lack of memory is returned as a failure.
 */
static int excerpts_reread(const struct page_facts *facts, struct excerpt_list list)
{
	struct excerpt *excerpt, *end = list.items + list.count;
	struct window part = { INT64_MAX, INT64_MIN };
	int status;

	for (excerpt = list.items; excerpt < end; excerpt++)
		if (excerpt->is_missing)
			part = (struct window){ MIN(part.from, excerpt->span.from),
						MAX(part.to, excerpt->span.to) };
	if (part.from > part.to || query_has_pipe(facts->query))
		return 0;
	status = reread(facts->query, facts->opened_start, part,
			(struct reread_observer){ excerpts_see, NULL, &list });
	for (excerpt = list.items; excerpt < end; excerpt++) {
		if (excerpt->is_missing && status)
			excerpt->count = 0;
		else
			excerpt->is_missing = false;
	}
	return status == -ENOMEM ? status : 0;
}

static int zooms_take(struct page_facts *facts, const struct excerpt_source *source)
{
	for (size_t i = 0; i < facts->excerpt_count && facts->zoom_count < PAGE_MAX_ZOOMS; i++) {
		struct zoom *zoom = &facts->zooms[facts->zoom_count];
		int status;

		if (!zoom_init(zoom, source, &facts->excerpts[i]))
			continue;
		status = reread(facts->query, facts->opened_start, zoom->curves.window,
				(struct reread_observer){ zoom_see_visit, zoom_see_gauge, zoom });
		curves_finish(&zoom->curves, zoom->curves.window);
		status = status ?: zoom->curves.status;
		if (status || zoom->curves.uncharted_streams)
			curves_release(&zoom->curves);
		else
			facts->zoom_count++;
		if (status == -ENOMEM)
			return status;
	}
	return 0;
}

static int evidence_take(struct page_facts *facts, const struct report *report)
{
	const struct summary *summary = report->summary;
	struct excerpt_source source = { report->names, summary, &facts->curves, &facts->latest,
					 query_extent(facts->query) };
	size_t shown[PAGE_MAX_FINDINGS], count = 0;
	bool is_cheap = reread_is_cheap(facts->query);
	int status = 0;

	for (size_t i = 0; i < summary->finding_count && count < PAGE_MAX_FINDINGS; i++)
		if (report_shows_finding(report, i))
			shown[count++] = i;
	for (size_t i = 0; i < count && !status; i++)
		status = excerpt_init(&facts->excerpts[facts->excerpt_count++], &source, shown[i],
				      MIN(VISITS_IN_ALL / count, MAX_VISITS));
	/*
	 * A trace that can be read in parts is read once for each excerpt. Any other is read once
	 * for all of them.
	 */
	for (size_t i = 0, step = is_cheap ? 1 : count; i < count && !status; i += step)
		status = excerpts_reread(facts, (struct excerpt_list){ facts->excerpts + i, step });
	for (size_t i = 0; i < count && !status; i++)
		excerpt_finish(&facts->excerpts[i]);
	return status || !is_cheap ? status : zooms_take(facts, &source);
}

/*
 * The title is the file's name without its directories, which should not be revealed when the page
 * is shared.
 */
static void title_make(struct page_facts *facts)
{
	const struct stagetrace_trace *trace = facts->query->owner;
	const struct trace_file *first = trace->count ? trace->entries[0].file : NULL;
	const char *command = facts->query->trace->info.command;
	const char *name = first ? first->name : facts->query->name, *end = strchr(name, 0), *start;
	int length;

	while (end > name && end[-1] == '/')
		end--;
	for (start = end; start > name && start[-1] != '/';)
		start--;
	if (first && (trace_file_is_pipe(first) || !strcmp(name, "standard input")) && *command) {
		start = command;
		end = strchr(command, 0);
	}
	length = sprintf(facts->title, "%.*s", (int)MIN(end - start, NAMES_MAX_LENGTH), start);
	if (trace->count > 1)
		snprintf(facts->title + length, sizeof(facts->title) - length, " and %zu more",
			 trace->count - 1);
}

int page_facts_finish(struct page_facts *facts, struct report *report)
{
	int status;

	curves_finish(&facts->curves, query_extent(facts->query));
	status = facts->curves.status ?: facts->latest.status ?: evidence_take(facts, report);
	title_make(facts);
	report->title = facts->title;
	report->curves = &facts->curves;
	report->excerpts = facts->excerpts;
	report->excerpt_count = facts->excerpt_count;
	report->zooms = facts->zooms;
	report->zoom_count = facts->zoom_count;
	return status;
}

void page_facts_release(struct page_facts *facts)
{
	for (size_t i = 0; i < facts->zoom_count; i++)
		curves_release(&facts->zooms[i].curves);
	for (size_t i = 0; i < facts->excerpt_count; i++)
		excerpt_release(&facts->excerpts[i]);
	latest_visits_release(&facts->latest);
	curves_release(&facts->curves);
}
