// SPDX-License-Identifier: MIT
#include "formats/report.h"

#include "base/text.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV
};

static const char *const format_names[] = { "text", "json", "csv", NULL };
static void (*const printers[])(FILE *, const struct report *) = { report_text, report_json,
								   report_csv };

struct settings {
	int format;
	bool streams;
	struct selection selection;
	const char *output;
	bool force;
};

static const struct option_spec options[] = {
	{ .name = "format",
	  .type = OPTION_CHOICE,
	  .offset = offsetof(struct settings, format),
	  .choices = format_names,
	  .value = "FORMAT",
	  .help = "text (the default), json or csv." },
	{ .name = "streams",
	  .offset = offsetof(struct settings, streams),
	  .help = "Add a row for each stream. JSON always has them." },
	SELECTION_OPTIONS(struct settings),
	OUTPUT_OPTIONS(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "report",
	.usage = "TRACE [OPTIONS]",
	.description = "Print each stage's latency, rate and drops, and name the bottleneck. TRACE "
		       "is a dump from 'stagetrace record', or - for standard input.",
	.options = options,
};

static void print(const struct settings *settings, const struct input *input,
		  const struct summary *summary, FILE *out)
{
	struct window extent = input_extent(input);
	struct report report = { .summary = summary,
				 .info = &input->trace->info,
				 .duration = extent.to - extent.from,
				 .windowed = input->windowed,
				 .from = extent.from - input->trace->info.start.monotonic,
				 .streams = settings->streams,
				 .colour = text_wants_colour(out) };

	if (settings->format != FORMAT_TEXT || out != stdout)
		input_warn(input, summary);
	printers[settings->format](out, &report);
}

static int run(const void *settings, struct input *input, FILE *out, struct error *error)
{
	struct profile *profile = profile_new(&input->trace->names, input->window);
	struct summary summary = { 0 };
	int status;

	if (!profile)
		return error_no_memory(error);
	status = input_replay(input, (struct event_sink){ profile_write, profile }, error);
	if (!status && profile_summarize(profile, &summary))
		status = error_no_memory(error);
	if (!status)
		print(settings, input, &summary, out);
	summary_release(&summary);
	profile_free(profile);
	return status;
}

int cli_report(int argc, char **argv)
{
	struct settings settings = { .selection = SELECTION_ALL };
	int first = options_parse(&command, &settings, argc, argv);
	struct input input;

	return input_open(&input, command.name, argc - first, argv + first, &settings.selection) ?:
		       input_convert(&input, settings.output, settings.force, run, &settings);
}
