// SPDX-License-Identifier: MIT
#include "reader/page_facts.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "reader/selection.h"

/* The visits that the excerpts share, and the most for one. */
#define VISITS_IN_ALL 6400
#define MAX_VISITS 2400

void page_facts_init(struct page_facts *facts, const struct query *query)
{
	struct window extent = query_extent(query);

	facts->query = query;
	facts->opened_start = query->trace->info.start.monotonic;
	if (query_has_pipe(query))
		extent.to = extent.from;
	curves_init(&facts->curves, query->window, extent);
}

/* A load may lie long before the recording, and is no part of its flow. */
void page_facts_see(struct page_facts *facts, const struct visit *visit)
{
	if (facts->query->trace->names.stages[visit->stage].flags & STAGE_LOAD)
		return;
	curves_see(&facts->curves, visit);
	if (visit->end > facts->query->window.from &&
	    (!visit->timed || visit->begin <= facts->query->window.to))
		latest_visits_add(&facts->latest, visit);
}

int page_facts_take(void *context, const struct event *events, size_t count)
{
	struct page_facts *facts = context;

	curves_take(&facts->curves, events, count);
	return facts->curves.status;
}

/* A second pass, over the spans of some excerpts. Its ids are its own. */
struct rereading {
	struct names *names; /* the first pass's */
	const struct query *query;
	struct excerpt *excerpts;
	size_t count;
	int status;
};

static void reread_visit(void *context, const struct visit *visit)
{
	struct rereading *pass = context;
	const struct names *names = &pass->query->trace->names;
	const struct stage_name *name = &names->stages[visit->stage];
	struct excerpt_visit copy = excerpt_visit_of(visit);

	/* The pass ends early, so all that is known is that it outlasted the span. */
	if (visit->left_open)
		copy.end = MAX(copy.end, MIN(pass->query->window.to, pass->query->span.to));
	for (struct excerpt *excerpt = pass->excerpts; excerpt < pass->excerpts + pass->count;
	     excerpt++) {
		int stage, stream;

		if (!excerpt->is_missing || !excerpt_reaches(excerpt, &copy) ||
		    name->flags & STAGE_LOAD)
			continue;
		stage = names_stage(pass->names, name->pipeline, name->module, name->process, 0,
				    name->domain);
		stream = names_stream(pass->names, names->streams[visit->stream]);
		if (stage < 0 || stream < 0) {
			pass->status = -ENOMEM;
			return;
		}
		copy.stage = stage;
		copy.stream = stream;
		excerpt_add(excerpt, &copy);
	}
}

static int reread_query(struct rereading *pass, struct query *query)
{
	struct profile *profile = profile_new(&query->trace->names, query->window);
	int status;

	if (!profile)
		return -ENOMEM;
	pass->query = query;
	profile_observe(profile, (struct visit_observer){ .see = reread_visit, .context = pass });
	status = query_replay(query, (struct event_sink){ profile_write, profile });
	if (!status)
		profile_finish(profile);
	profile_free(profile);
	return status ?: pass->status;
}

/* If that fails for another reason than memory, as when a slice has gone, they stay missing. */
static int reread(struct page_facts *facts, struct excerpt *excerpts, size_t count)
{
	struct rereading pass = { .names = &facts->query->trace->names,
				  .excerpts = excerpts,
				  .count = count };
	struct stagetrace_trace part = *facts->query->owner;
	struct window span = { INT64_MAX, INT64_MIN };
	struct query *query;
	int status;

	for (size_t i = 0; i < count; i++)
		if (excerpts[i].is_missing)
			span = (struct window){ MIN(span.from, excerpts[i].span.from),
						MAX(span.to, excerpts[i].span.to) };
	if (span.from > span.to)
		return 0;
	part.selection.from = MAX(span.from - facts->opened_start, 0);
	part.selection.to = MAX(span.to - facts->opened_start, 0) + 1;
	part.selection.last = part.selection.first_iteration = -1;
	status = query_open(&query, &part) ?: reread_query(&pass, query);
	query_close(query);
	for (size_t i = 0; i < count; i++) {
		if (excerpts[i].is_missing && status)
			excerpts[i].count = 0;
		else
			excerpts[i].is_missing = false;
	}
	return status == -ENOMEM ? status : 0;
}

static bool has_json(const struct stagetrace_trace *trace)
{
	for (size_t i = 0; i < trace->count; i++)
		if (trace->entries[i].member->json)
			return true;
	return false;
}

/* A dump is read only where an excerpt lies. JSON is read whole, so only once for them all. */
static int excerpts_reread(struct page_facts *facts)
{
	size_t step = has_json(facts->query->owner) ? facts->excerpt_count : 1;
	int status = 0;

	for (size_t i = 0; i < facts->excerpt_count && !status && !query_has_pipe(facts->query);
	     i += step)
		status = reread(facts, facts->excerpts + i, step);
	return status;
}

static int excerpts_take(struct page_facts *facts, const struct report *report)
{
	const struct summary *summary = report->summary;
	struct excerpt_source source = { report->names, summary, &facts->curves, &facts->latest,
					 query_extent(facts->query) };
	size_t shown[PAGE_MAX_FINDINGS], count = 0;
	int status = 0;

	for (size_t i = 0; i < summary->finding_count && count < PAGE_MAX_FINDINGS; i++)
		if (report_shows_finding(report, i))
			shown[count++] = i;
	for (size_t i = 0; i < count && !status; i++)
		status = excerpt_init(&facts->excerpts[facts->excerpt_count++], &source, shown[i],
				      MIN(VISITS_IN_ALL / count, MAX_VISITS));
	status = status ?: excerpts_reread(facts);
	for (size_t i = 0; i < count && !status; i++)
		excerpt_finish(&facts->excerpts[i]);
	return status;
}

/* The file's own name, without the directories, which are nobody else's business. */
static void title_make(struct page_facts *facts)
{
	const struct stagetrace_trace *trace = facts->query->owner;
	const struct member *first = trace->count ? trace->entries[0].member : NULL;
	const char *command = facts->query->trace->info.command;
	const char *name = first ? first->name : facts->query->name, *end = strchr(name, 0), *start;
	int length;

	while (end > name && end[-1] == '/')
		end--;
	for (start = end; start > name && start[-1] != '/';)
		start--;
	if (first && (member_is_pipe(first) || !strcmp(name, "standard input")) && *command) {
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
	status = facts->curves.status ?: facts->latest.status ?: excerpts_take(facts, report);
	title_make(facts);
	report->title = facts->title;
	report->curves = &facts->curves;
	report->excerpts = facts->excerpts;
	report->excerpt_count = facts->excerpt_count;
	return status;
}

void page_facts_release(struct page_facts *facts)
{
	for (size_t i = 0; i < facts->excerpt_count; i++)
		excerpt_release(&facts->excerpts[i]);
	latest_visits_release(&facts->latest);
	curves_release(&facts->curves);
}
