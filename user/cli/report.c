// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/what_if/request.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"
#include "formats/report/format.h"
#include "analysis/slowest.h"

struct settings {
	struct input_settings input;
	int format;
	bool streams, all;
	int64_t slowest;
	struct what_if_request what_if;
	int *failure; /* where to leave the errno of the report */
	const char *output;
	bool force;
};

static int parse_what_if(void *field, const char *text, struct error *error)
{
	return what_if_request_add(field, text, error);
}

static const struct option_spec options[] = {
	FORMAT_OPTION(
		struct settings, report_format_names,
		"text, json, csv, html (one page with charts), gauge-csv or folded (stacks, for flame graph tools). Default: the output's suffix, or text."),
	{ .name = "streams",
	  .offset = offsetof(struct settings, streams),
	  .help = "Add a row for each stream. JSON always has them." },
	{ .name = "all",
	  .offset = offsetof(struct settings, all),
	  .help = "Show every row. Otherwise the text folds a bin's own stages, and many like ones." },
	{ .name = "slowest",
	  .type = OPTION_NUMBER,
	  .offset = offsetof(struct settings, slowest),
	  .minimum = 1,
	  .maximum = SLOWEST_MAX,
	  .value = "N",
	  .help = "List the N slowest frames, each with its path through the stages." },
	{ .name = "what-if",
	  .type = OPTION_CUSTOM,
	  .offset = offsetof(struct settings, what_if),
	  .parse = parse_what_if,
	  .value = "STAGE=CHANGE",
	  .help = "Predict the rate, latency, drops and next bottleneck if a stage were faster (detect=2x), took a given time (detect=8ms) or had more workers (detect=3workers). Repeatable." },
	OUTPUT_OPTIONS(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "report",
	.usage = "TRACE... [OPTIONS]",
	.description =
		"Print each stage's latency, rate and drops, and name the bottleneck. " TRACE_HELP
		" Several are merged.",
	.options = options,
	.more_options = selection_options,
};

static enum stagetrace_format format_of(const struct settings *settings)
{
	return STAGETRACE_REPORT_TEXT + settings->format;
}

static int format_for(const char *path)
{
	const char *suffix = path ? strrchr(path, '.') : NULL;

	for (int i = 0; suffix && report_format_names[i]; i++)
		if (!strcasecmp(suffix + 1, report_format_names[i]))
			return i;
	return 0;
}

static int run(const void *context, struct stagetrace_trace *trace, FILE *out)
{
	const struct settings *settings = context;
	int status = stagetrace_trace_detail(trace, settings->streams, settings->slowest);

	stagetrace_trace_unfold(trace, settings->all);
	trace->colour = text_wants_colour(out);
	if (settings->what_if.count) {
		trace->what_if = malloc(sizeof(*trace->what_if));
		if (!trace->what_if)
			return error_no_memory(&trace->error);
		*trace->what_if = settings->what_if;
	}
	status = status ?: stagetrace_trace_write(trace, format_of(settings), out);
	*settings->failure = status;
	/* A text report already ends with the warnings, so a terminal need not get them twice. */
	if (!status && (format_of(settings) != STAGETRACE_REPORT_TEXT || out != stdout))
		input_warn(trace);
	return status;
}

int cli_report(int argc, char **argv)
{
	struct settings settings = { .input = INPUT_SETTINGS_INIT, .format = -1 };
	int first = options_parse(&command, &settings, argc, argv), status;
	struct stagetrace_trace *trace;
	int failure = 0;

	if (settings.format < 0)
		settings.format = format_for(settings.output);
	if (settings.slowest && !(report_formats[settings.format].traits & REPORT_SLOWEST))
		return cli_fail(
			EXIT_USAGE, "--slowest has no place in %s: choose text, json or html",
			format_of(&settings) == STAGETRACE_REPORT_FOLDED ? "stacks" : "CSV");
	if (settings.what_if.count && !(report_formats[settings.format].traits & REPORT_WHAT_IF))
		return cli_fail(EXIT_USAGE,
				"--what-if has no place in %s: choose text, json or html",
				report_format_names[settings.format]);
	settings.failure = &failure;
	status = input_open(&trace, command.name, argc - first, argv + first, &settings.input, 0);
	status = status ?: input_convert(trace, settings.output, settings.force, run, &settings);
	/* A --what-if that names a stage which the trace lacks is a usage error too. */
	return failure == -ENOENT && settings.what_if.count ? EXIT_USAGE : status;
}
