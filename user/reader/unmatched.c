// SPDX-License-Identifier: MIT
#include "reader/unmatched.h"

#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/pattern.h"
#include "base/units.h"

#define LIST_SIZE 300

enum subject {
	SUBJECT_PIPELINE,
	SUBJECT_MODULE,
	SUBJECT_STREAM,
};

/* The state of a search for @patterns among the names of all pipelines, modules or streams. */
struct search {
	const char *patterns;
	bool found;
	struct table seen; /* the hashes of the names */
	char list[LIST_SIZE];
	size_t omitted;
	struct nearest nearest;
	int err;
};

static void search_offer(struct search *search, const char *name)
{
	uint64_t hash = hash_text(1, name);
	size_t used = strlen(search->list);

	search->found = search->found || pattern_matches(search->patterns, name);
	if (search->found || table_get(&search->seen, hash))
		return;
	search->err = search->err ?: table_put(&search->seen, hash, search);
	nearest_offer(&search->nearest, name);
	if (search->omitted || used + strlen(", ") + strlen(name) >= LIST_SIZE)
		search->omitted++;
	else
		sprintf(search->list + used, "%s%s", used ? ", " : "", name);
}

static void search_part(struct search *search, const struct merge_part *part, enum subject subject)
{
	const struct names *names = &part->trace->names;
	char labelled[2 * NAMES_MAX_LENGTH + 2];

	for (size_t i = 0; subject == SUBJECT_STREAM && i < names->stream_count; i++)
		if (strcmp(names->streams[i], NAMES_OTHER_STREAMS) != 0 ||
		    !strcmp(search->patterns, NAMES_OTHER_STREAMS))
			search_offer(search, names->streams[i]);
	for (size_t i = 0; subject != SUBJECT_STREAM && i < names->stage_count; i++) {
		const struct stage_name *stage = &names->stages[i];

		if (subject == SUBJECT_MODULE && !(stage->flags & STAGE_GAUGE))
			search_offer(search, stage->module ?: stage->process);
		if (subject == SUBJECT_PIPELINE)
			search_offer(search, stage->pipeline);
		if (subject == SUBJECT_PIPELINE && part->label) {
			snprintf(labelled, sizeof(labelled), "%s/%s", part->label, stage->pipeline);
			search_offer(search, labelled);
		}
	}
}

static void search_run(struct search *search, const struct alignment *alignment,
		       const char *patterns, enum subject subject)
{
	*search = (struct search){ .patterns = patterns, .nearest.wanted = patterns };
	for (size_t i = 0; i < alignment->count; i++)
		search_part(search, &alignment->parts[i], subject);
	table_release(&search->seen);
}

static int remark_pattern(struct trace_info *info, const struct alignment *alignment,
			  const char *pattern, enum subject subject)
{
	static const char *const nouns[] = { "pipeline", "module", "stream" };
	struct search search;

	search_run(&search, alignment, pattern, subject);
	if (search.found || search.err || !*search.list)
		return search.err;
	if (search.omitted)
		trace_remark(
			info,
			"No %s matches '%.60s'. The nearest are %s. The %ss are %s and %s more.",
			nouns[subject], pattern, nearest_text(&search.nearest), nouns[subject],
			search.list, units_count(search.omitted).text);
	else
		trace_remark(info, "No %s matches '%.60s'. The %ss are %s.", nouns[subject],
			     pattern, nouns[subject], search.list);
	return 0;
}

static bool is_one_name(const struct alignment *alignment, const char *patterns,
			enum subject subject)
{
	struct search search;
	char escaped[NAMES_MAX_LENGTH + 1], *at = escaped;

	if (strlen(patterns) > NAMES_MAX_LENGTH)
		return false;
	/* A name may hold commas. With a wildcard for each, the filter is not taken apart. */
	for (; *patterns; patterns++)
		*at++ = *patterns == ',' ? '?' : *patterns;
	*at = '\0';
	search_run(&search, alignment, escaped, subject);
	return search.found;
}

static int remark_subject(struct trace_info *info, const struct alignment *alignment,
			  const char *patterns, enum subject subject)
{
	char pattern[NAMES_MAX_LENGTH + 1];
	int err = 0;

	if (!patterns || is_one_name(alignment, patterns, subject))
		return 0;
	for (const char *end; *patterns && !err; patterns = end + !!*end) {
		end = strchrnul(patterns, ',');
		snprintf(pattern, sizeof(pattern), "%.*s", (int)(end - patterns), patterns);
		err = remark_pattern(info, alignment, pattern, subject);
	}
	return err;
}

int unmatched_remark(struct trace_info *info, const struct filter *filter,
		     const struct alignment *alignment)
{
	int err = remark_subject(info, alignment, filter->pipeline, SUBJECT_PIPELINE);

	err = err ?: remark_subject(info, alignment, filter->module, SUBJECT_MODULE);
	return err ?: remark_subject(info, alignment, filter->stream, SUBJECT_STREAM);
}
