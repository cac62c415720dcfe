// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"
#include "formats/chrome_writer.h"

static const char *const format_names[] = { "chrome", NULL };

struct settings {
	int format;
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
	  .help = "chrome (the default): Chrome trace JSON." },
	SELECTION_OPTIONS(struct settings),
	OUTPUT_OPTIONS(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "export",
	.usage = "TRACE [OPTIONS]",
	.description =
		"Write a timeline that Perfetto opens, with a track for each stage and arrows "
		"that follow each frame. TRACE is a dump from 'stagetrace record', or - for "
		"standard input.",
	.options = options,
};

static int run(const void *settings, struct input *input, FILE *out, struct error *error)
{
	struct chrome_writer *writer = chrome_writer_new(out, &input->trace->names, input->window);
	struct summary summary = { 0 };
	int status;

	if (!writer)
		return error_no_memory(error);
	status = input_replay(input, (struct event_sink){ chrome_writer_write, writer }, error);
	/* After a failed write the replay is cut short, and closing the output says why. */
	if (!status && !ferror(out)) {
		if (chrome_writer_finish(writer, &input->trace->info, input_extent(input),
					 &summary))
			status = error_no_memory(error);
		else
			input_warn(input, &summary);
	}
	summary_release(&summary);
	chrome_writer_free(writer);
	return status;
}

int cli_export(int argc, char **argv)
{
	struct settings settings = { .selection = SELECTION_ALL };
	int first = options_parse(&command, &settings, argc, argv);
	struct input input;

	return input_open(&input, command.name, argc - first, argv + first, &settings.selection) ?:
		       input_convert(&input, settings.output, settings.force, run, &settings);
}
