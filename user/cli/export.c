// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

/* In the order of enum stagetrace_format. */
static const char *const format_names[] = { "chrome", "cnstream", NULL };

struct settings {
	struct input_settings input;
	int format;
	const char *output;
	bool force;
};

static const struct option_spec options[] = {
	FORMAT_OPTION(
		struct settings, format_names,
		"chrome (the default): Chrome trace JSON; or cnstream: CNStream's shape of it."),
	OUTPUT_OPTIONS(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "export",
	.usage = "TRACE... [OPTIONS]",
	.description =
		"Write a timeline that Perfetto opens, with a track for each stage and arrows "
		"that follow each frame. " TRACE_HELP " Several are merged.",
	.options = options,
	.more_options = selection_options,
};

static int run(const void *context, struct stagetrace_trace *trace, FILE *out)
{
	const struct settings *settings = context;
	int status;

	/* On a terminal, the progress line would be printed in the middle of the JSON. */
	if (isatty(fileno(out)))
		trace->ticker.tell = NULL;
	status = stagetrace_trace_write(trace, settings->format, out);
	if (!status)
		input_warn(trace);
	return status;
}

int cli_export(int argc, char **argv)
{
	struct settings settings = { .input = INPUT_SETTINGS_INIT };
	int first = options_parse(&command, &settings, argc, argv);
	struct stagetrace_trace *trace;
	int status;

	if (settings.output && !fnmatch("*.gz", settings.output, 0))
		return cli_fail(EXIT_USAGE, "an export is not compressed: pipe it through gzip");
	status = input_open(&trace, command.name, argc - first, argv + first, &settings.input,
			    settings.format == STAGETRACE_CHROME ? KEEP_JSON : 0);
	return status ?: input_convert(trace, settings.output, settings.force, run, &settings);
}
