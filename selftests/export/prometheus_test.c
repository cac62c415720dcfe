// SPDX-License-Identifier: MIT
/*
 * Prometheus keeps one of two series with equal labels, and node_exporter refuses the whole file.
 */
#include "formats/prometheus.h"

#include "base/util.h"
#include "kselftest_harness.h"

TEST(names_that_differ_give_labels_that_differ)
{
	static const char *const modules[] = { NULL, "", "\\x00", "\xff", "\\xff", "\\\xff" };
	struct meter_stage stages[ARRAY_SIZE(modules)];
	struct names names = { 0 };
	struct meter meter = { .names = &names,
			       .stages = stages,
			       .stage_count = ARRAY_SIZE(stages) };
	char *text, *lines[ARRAY_SIZE(modules)];
	size_t size, count = 0;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		ASSERT_EQ(i, names_stage(&names, "p", modules[i], "OVERALL", 0, DOMAIN_MEMORY));
		stages[i] = (struct meter_stage){ .has_rows = true };
	}
	ASSERT_EQ(0, prometheus_print(out, &(struct user_meter){ &meter, "" }, 1,
				      &(struct tracer_figures){ 0 }));
	fclose(out);
	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		if (!strstr(line, "busy_seconds_total{"))
			continue;
		ASSERT_LT(count, ARRAY_SIZE(lines));
		for (size_t i = 0; i < count; i++)
			EXPECT_STRNE(lines[i], line);
		lines[count++] = line;
	}
	EXPECT_EQ(ARRAY_SIZE(modules), count);
	free(text);
	names_release(&names);
}

TEST_HARNESS_MAIN
