// SPDX-License-Identifier: MIT
/* A stage's module and its process, and then what follows --trigger; one to a line. */
#include "analysis/rule.h"

#include <inttypes.h>

#include "fuzz/target.h"

/* Written out in the plainest way, a rule must mean the same. */
static void check_rule(const struct rule *rule)
{
	static const char *const forms[] = { [RULE_LATENCY] = "%s:latency>%" PRId64 "ns",
					     [RULE_DROPPED] = "%s:dropped",
					     [RULE_STALL] = "%s:stall>%" PRId64 "ns" };
	static struct rule_list again;
	struct error error;
	char text[512];

	require(*rule->pattern && rule->kind < RULE_KIND_COUNT);
	require(rule->kind == RULE_DROPPED ? !rule->limit : rule->limit >= NS_PER_US);
	snprintf(text, sizeof(text), forms[rule->kind], rule->pattern, rule->limit);
	again.count = 0;
	require(!rule_list_parse(&again, text, &error));
	require(again.rules->kind == rule->kind && again.rules->limit == rule->limit &&
		!strcmp(again.rules->pattern, rule->pattern));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	struct rule_list *list = calloc(1, sizeof(*list));
	char *module = take_line(&in), *process = take_line(&in);
	struct names names = { 0 };

	names_stage(&names, "p", *module ? module : NULL, process,
		    size & (STAGE_LOAD | STAGE_GAUGE), 0);
	while (cursor_left(&in)) {
		size_t before = list->count;
		char *line = take_line(&in);
		struct error error = { "" };
		bool taken = succeeded(rule_list_parse(list, line, &error), &error);

		require(list->count == before + taken);
		if (taken)
			check_rule(&list->rules[before]);
		if (taken && names.stage_count)
			rule_matches(&list->rules[before], names.stages);
		free(line);
	}
	names_release(&names);
	free(module);
	free(process);
	free(list);
	return 0;
}
