// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "analysis/rule.h"

static bool triggers(const char *text, char *module, char *process)
{
	struct rule_list list = { 0 };
	struct error error;

	return !rule_list_parse(&list, text, &error) &&
	       rule_matches(list.rules, &(struct stage_name){ "p", module, process });
}

TEST(a_rule_names_a_module_a_process_or_both)
{
	EXPECT_TRUE(triggers("detect:dropped", "detect", "PROCESS"));
	EXPECT_TRUE(triggers("OVERALL:dropped", NULL, "OVERALL"));
	EXPECT_TRUE(triggers("d*/PROCESS:dropped", "detect", "PROCESS"));
	EXPECT_TRUE(triggers("decode,detect:dropped", "detect", "PROCESS"));
	EXPECT_FALSE(triggers("detect/PROCESS:dropped", "detect", "INPUT_QUEUE"));
	EXPECT_FALSE(triggers("*/OVERALL:dropped", NULL, "OVERALL"));
}

TEST(a_name_with_brackets_matches_itself)
{
	EXPECT_TRUE(triggers("decode[0]:dropped", "decode[0]", "PROCESS"));
	EXPECT_TRUE(triggers("decode[0]/PROCESS:dropped", "decode[0]", "PROCESS"));
	EXPECT_FALSE(triggers("decode[0]:dropped", "decode[1]", "PROCESS"));
}

TEST_HARNESS_MAIN
