// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "formats/report/change_report.h"
#include "reader/diff_side.h"

/* Without --fail-above, a stage is marked as worse if it changed by more than this. */
#define DEFAULT_PERCENT 10

struct settings {
	struct input_settings input;
	double percent; /* of --fail-above, or negative if that was not given */
	int format;
};

static int parse_percent(void *field, const char *text, struct error *error)
{
	double *percent = field;
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end[*end == '%'] || !isfinite(*percent) || *percent < 0)
		return error_set(error, -EINVAL, "give a percentage such as 10");
	return 0;
}

static const struct option_spec options[] = {
	{ .name = "fail-above",
	  .type = OPTION_CUSTOM,
	  .offset = offsetof(struct settings, percent),
	  .parse = parse_percent,
	  .value = "PERCENT",
	  .help = "Exit with 1 if a stage or a path is worse by more than this and by more than the noise, or if there is a new stall." },
	TEXT_OR_JSON_OPTION(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "diff",
	.usage = "BEFORE AFTER [OPTIONS]",
	.description =
		"Print how the latency, rate and drops of each stage and path, and the findings, changed from one trace to "
		"another. A selection applies to both. " TRACE_HELP,
	.options = options,
	.more_options = selection_options,
};

struct side {
	struct stagetrace_trace *trace;
	struct diff_side read;
};

static int side_read(struct side *side, char **operand, const struct settings *settings)
{
	int status = input_open(&side->trace, command.name, 1, operand, &settings->input, 0);

	if (status)
		return status;
	if (diff_side_read(&side->read, side->trace))
		return input_fail(side->trace);
	input_warn(side->trace);
	return EXIT_DONE;
}

static void side_release(struct side *side)
{
	diff_side_release(&side->read);
	stagetrace_trace_free(side->trace);
}

/* The exit status for --fail-above. It is also a failure if no stage could be compared. */
static int gate(const struct changes *changes)
{
	if (changes_are_worse(changes))
		return EXIT_FAILED;
	return changes_are_judged(changes) ?
		       EXIT_DONE :
		       cli_fail(EXIT_FAILED, "no stage has enough frames in both traces to be "
					     "compared: record the same pipeline, for longer");
}

static int compare(const struct side *sides, const struct settings *settings)
{
	double percent = settings->percent < 0 ? DEFAULT_PERCENT : settings->percent;
	struct change_side before = { &sides[0].read.summary, &sides[0].read.series };
	struct change_side after = { &sides[1].read.summary, &sides[1].read.series };
	struct changes changes;
	int status;

	if (changes_find(&changes, before, after, percent)) {
		status = cli_fail(EXIT_FAILED, "out of memory");
	} else {
		(settings->format ? changes_json : changes_text)(stdout, &changes, percent);
		status = cli_flush();
	}
	if (!status && settings->percent >= 0)
		status = gate(&changes);
	changes_release(&changes);
	return status;
}

int cli_diff(int argc, char **argv)
{
	struct settings settings = { .input = INPUT_SETTINGS_INIT, .percent = -1 };
	int first = options_parse(&command, &settings, argc, argv), status;
	struct side sides[2] = { 0 };

	if (argc - first != 2)
		return cli_fail(EXIT_USAGE, "name two traces: see 'stagetrace diff --help'");
	if (settings.input.offsets.count)
		return cli_fail(EXIT_USAGE, "--offset is for a merge, and diff merges nothing");
	status = side_read(&sides[0], argv + first, &settings);
	status = status ?: side_read(&sides[1], argv + first + 1, &settings);
	status = status ?: compare(sides, &settings);
	side_release(&sides[0]);
	side_release(&sides[1]);
	return status;
}
