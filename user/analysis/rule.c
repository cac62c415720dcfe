// SPDX-License-Identifier: MIT
#include "analysis/rule.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/pattern.h"
#include "base/units.h"
#include "base/util.h"

#define MAX_LIMIT (86400 * NS_PER_S)

static int refuse_form(struct error *error)
{
	return error_set(
		error, -EINVAL,
		"give STAGE:latency>T, STAGE:dropped, STAGE:stall>T or SOURCE..SINK:latency>T, in quotes so that the shell leaves the > alone");
}

static int condition_parse(struct rule *rule, const char *text, struct error *error)
{
	static const char *const words[] = { "latency", "dropped", "stall" };
	size_t length;

	text += strspn(text, " ");
	length = strcspn(text, "> ");
	for (rule->kind = 0; rule->kind < RULE_KIND_COUNT; rule->kind++)
		if (length == strlen(words[rule->kind]) &&
		    !strncmp(text, words[rule->kind], length))
			break;
	text += length + strspn(text + length, " ");
	if (rule->kind == RULE_KIND_COUNT || *text != (rule->kind == RULE_DROPPED ? '\0' : '>'))
		return refuse_form(error);
	if (rule->kind == RULE_DROPPED)
		return 0;
	if (units_parse_time(text + 1 + strspn(text + 1, " "), &rule->limit) ||
	    rule->limit < NS_PER_US || rule->limit > MAX_LIMIT)
		return error_set(error, -ERANGE,
				 "after the >, give a time from 1us to 1d, such as 50ms");
	return 0;
}

int rule_list_parse(void *field, const char *text, struct error *error)
{
	const char *colon = strrchr(text, ':');
	struct rule_list *list = field;
	struct rule rule = { .text = text };
	int result;

	if (list->count == RULES_MAX)
		return error_set(error, -E2BIG, "more than %d rules", RULES_MAX);
	if (!colon || colon == text)
		return refuse_form(error);
	if (colon - text > NAMES_MAX_LENGTH)
		return error_set(error, -EINVAL, "a stage's name has at most %d bytes",
				 NAMES_MAX_LENGTH);
	memcpy(rule.pattern, text, colon - text);
	result = condition_parse(&rule, colon + 1, error);
	if (!result)
		list->rules[list->count++] = rule;
	return result;
}

bool rule_matches(const struct rule *rule, const struct stage_name *stage)
{
	if (stage->flags & STAGE_GAUGE)
		return false;
	/* Loading a model is slow and rare by nature. */
	if (stage->flags & STAGE_LOAD && (rule->kind == RULE_STALL || strpbrk(rule->pattern, "*?")))
		return false;
	return pattern_matches_stage(rule->pattern, stage->module, stage->process);
}

bool rule_is_on_paths(const struct rule *rule)
{
	return rule->kind == RULE_LATENCY && strstr(rule->pattern, "..");
}

bool rule_matches_path(const struct rule *rule, const char *stream, const struct stage_name *source,
		       const struct stage_name *sink)
{
	const char *dots = strstr(rule->pattern, ".."), *to;
	char from[sizeof(rule->pattern)];

	if (!dots || !rule_is_on_paths(rule))
		return false;
	to = dots + strlen("..");
	snprintf(from, sizeof(from), "%.*s", (int)(dots - rule->pattern), rule->pattern);
	return (!*from || pattern_matches(from, stream) ||
		pattern_matches_stage(from, source->module, source->process)) &&
	       (!*to || pattern_matches_stage(to, sink->module, sink->process));
}
