// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "formats/report/report.h"
#include "reader/audit.h"

#define SUBJECT_COLUMNS 22

static const struct option_spec options[] = { { 0 } };

static const struct command_spec command = {
	.name = "check",
	.usage = "TRACE",
	.description =
		"Check a trace's checksums, that it is complete and lost nothing, and that each "
		"source in its stored options left data. Exits with 1 if not. " TRACE_HELP,
	.options = options,
};

/* Print a line for each check. Returns true if all of them passed. */
static bool print(const struct audit *audit)
{
	bool passed = true;

	for (size_t i = 0; i < audit->count; i++) {
		const struct audit_result *finding = &audit->findings[i];
		int column = printf("%-6s", finding->passed ? "ok" : "FAIL");

		text_print(stdout, finding->subject);
		column += text_width(finding->subject);
		column += printf("%*s", MAX(SUBJECT_COLUMNS - column, 1), "");
		text_print_wrapped(stdout, finding->text, column, SUBJECT_COLUMNS, REPORT_COLUMNS);
		passed &= finding->passed;
	}
	return passed;
}

int cli_check(int argc, char **argv)
{
	struct input_settings settings = INPUT_SETTINGS_INIT;
	int first = options_parse(&command, &settings, argc, argv), status;
	struct stagetrace_trace *trace;
	struct audit audit = { 0 };

	if (argc - first > 1)
		return cli_fail(EXIT_USAGE, "check takes one trace at a time");
	status = input_open(&trace, command.name, argc - first, argv + first, &settings, 0);
	if (status)
		return status;
	if (audit_run(&audit, trace)) {
		status = input_fail(trace);
	} else {
		bool passed = print(&audit);

		status = cli_flush() ?: passed ? EXIT_DONE : EXIT_FAILED;
		if (!passed)
			input_warn(trace);
	}
	free(audit.findings);
	stagetrace_trace_free(trace);
	return status;
}
