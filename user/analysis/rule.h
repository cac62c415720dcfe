/* SPDX-License-Identifier: MIT */
/* What a flight recorder is to be triggered by, such as detect:latency>50ms. */
#ifndef ANALYSIS_RULE_H
#define ANALYSIS_RULE_H

#include "base/error.h"
#include "model/names.h"

#define RULES_MAX 32

enum rule_kind {
	RULE_LATENCY,
	RULE_DROPPED,
	RULE_STALL,
	RULE_KIND_COUNT,
};

struct rule {
	const char *text;
	char pattern[NAMES_MAX_LENGTH + 1];
	enum rule_kind kind;
	int64_t limit; /* ns */
};

struct rule_list {
	struct rule rules[RULES_MAX];
	size_t count;
};

/* Add a rule to @list. @text outlives it. */
int rule_list_parse(void *list, const char *text, struct error *error);

/*
 * Whether the rule's pattern matches @stage's module, its process, or module/process. Gauges never
 * match. Nor does a stage of the load phase, if the rule is about stalls or has a wildcard.
 */
bool rule_matches(const struct rule *rule, const struct stage_name *stage);

bool rule_is_on_paths(const struct rule *rule);

/*
 * Whether a path matches the rule's pattern SOURCE..SINK, where either side may be empty. SOURCE
 * may also name the path's stream.
 */
bool rule_matches_path(const struct rule *rule, const char *stream, const struct stage_name *source,
		       const struct stage_name *sink);

#endif
