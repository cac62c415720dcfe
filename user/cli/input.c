// SPDX-License-Identifier: MIT
#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "model/clock.h"

/* The progress line appears only after this long, so a quick command never shows one. */
#define TICKER_DELAY (500 * NS_PER_MS)
#define TICKER_PERIOD (200 * NS_PER_MS)

static int parse_iterations(void *field, const char *text, struct error *error)
{
	struct stagetrace_selection *selection = field;
	char *end;

	selection->first_iteration = selection->last_iteration = strtoll(text, &end, 10);
	if (*end == '-')
		selection->last_iteration = strtoll(end + 1, &end, 10);
	if (*end || selection->first_iteration < 1 ||
	    selection->last_iteration < selection->first_iteration)
		return error_set(error, -EINVAL, "give a number from 1, or a range such as 3-5");
	return 0;
}

static int parse_offset(void *field, const char *text, struct error *error)
{
	struct input_offsets *offsets = field;
	const char *sign = strrchr(text, '='), *time = sign ? sign + 1 : text;
	int64_t ns;

	if (offsets->count == INPUT_MAX_OFFSETS)
		return error_set(error, -E2BIG, "give at most %d", INPUT_MAX_OFFSETS);
	if (units_parse_time(time + (*time == '-' || *time == '+'), &ns))
		return error_set(error, -EINVAL, "give a trace and a time, such as b.stg=-20ms");
	offsets->list[offsets->count].trace = text;
	offsets->list[offsets->count].length = sign ? sign - text : 0;
	offsets->list[offsets->count++].ns = *time == '-' ? -ns : ns;
	return 0;
}

static int parse_names(void *field, const char *text, struct error *error)
{
	char *list = field;
	size_t used = strlen(list);

	if (!*text)
		return error_set(error, -EINVAL, "give a value that is not empty");
	if (used + 1 + strlen(text) >= INPUT_MAX_NAMES)
		return error_set(error, -E2BIG, "the names take over %d bytes; use a pattern",
				 INPUT_MAX_NAMES);
	sprintf(list + used, "%s%s", used ? "," : "", text);
	return 0;
}

#define NAMES(name_, help_)                                                             \
	{                                                                               \
		.name = #name_, .type = OPTION_CUSTOM,                                  \
		.offset = offsetof(struct input_settings, name_), .parse = parse_names, \
		.value = "NAMES", .help = help_ " Repeatable."                          \
	}

#define SELECT(name_, type_, value_, help_)                                                    \
	{                                                                                      \
		.name = #name_, .type = (type_),                                               \
		.offset = offsetof(struct input_settings, selection.name_), .value = (value_), \
		.help = (help_)                                                                \
	}

const struct option_spec selection_options[] = {
	SELECT(from, OPTION_TIME, "T",
	       "Only frames that end later than T into the trace, such as 90s."),
	SELECT(to, OPTION_TIME, "T", "Only frames that end by T into the trace."),
	SELECT(last, OPTION_TIME, "T", "Only frames that end in the last T of the trace."),
	{ .name = "iteration",
	  .type = OPTION_CUSTOM,
	  .offset = offsetof(struct input_settings, selection),
	  .parse = parse_iterations,
	  .value = "N[-M]",
	  .help = "Only frames that end in these iterations, as 'stagetrace steps' counts them." },
	SELECT(step, OPTION_TEXT, "NAME",
	       "The stage whose spans are the iterations. Default: OVERALL."),
	NAMES(pipeline, "Only these pipelines: names or shell patterns, with commas between them."),
	NAMES(module, "Only these modules."),
	NAMES(stream, "Only these streams."),
	NAMES(device, "Only the stages of these devices, by name or by the number that ends it."),
	{ .name = "offset",
	  .type = OPTION_CUSTOM,
	  .offset = offsetof(struct input_settings, offsets),
	  .parse = parse_offset,
	  .value = "[TRACE=]T",
	  .help = "Move a trace later by T, or earlier by -T. TRACE is its name or its number from "
		  "1, and by default the last. Repeatable." },
	{ 0 },
};

static void ticker_show(void *context, const char *task, double share)
{
	static int64_t due;
	static bool shown;
	int64_t now = clock_now();

	due = due ?: now + TICKER_DELAY;
	if (task ? now < due : !shown)
		return;
	fputs("\r\033[K", stderr);
	if (task && share >= 0)
		fprintf(stderr, "%s: %.0f%%", task, 100 * share);
	else if (task)
		fprintf(stderr, "%s...", task);
	fflush(stderr);
	shown = task;
	due = now + TICKER_PERIOD;
}

int input_fail(const struct stagetrace_trace *trace)
{
	ticker_tell(&trace->ticker, NULL, 1);
	return cli_fail(EXIT_FAILED, "%s", stagetrace_trace_error(trace));
}

/* The index of the operand that an offset is for, or -1. */
static int find_operand(const char *text, size_t length, int count, char **operands)
{
	char *end;
	long number = strtol(text, &end, 10);

	for (int i = 0; i < count; i++)
		if (strlen(operands[i]) == length && !strncmp(operands[i], text, length))
			return i;
	if (!length)
		return count - 1;
	return end == text + length && number >= 1 && number <= count ? (int)number - 1 : -1;
}

static int add_operand(struct stagetrace_trace *trace, const char *path, unsigned int keep)
{
	bool standard = !strcmp(path, "-");
	const char *name = standard ? "standard input" : path;
	int fd;

	if (standard && isatty(STDIN_FILENO))
		return error_set(&trace->error, -EINVAL,
				 "standard input is a terminal: pipe a trace in");
	fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_set(&trace->error, -errno, "cannot open %s: %s", name,
				 strerror(errno));
	return reader_add(trace, fd, name, keep);
}

static int check_usage(struct stagetrace_trace *trace, const char *command, int count,
		       char **operands, const struct input_settings *settings)
{
	const struct input_offsets *offsets = &settings->offsets;
	struct stagetrace_selection selection = settings->selection;
	int standard = 0, status;

	if (!count)
		return cli_fail(EXIT_USAGE, "name the trace to read: see 'stagetrace %s --help'",
				command);
	for (int i = 0; i < count; i++)
		standard += !strcmp(operands[i], "-");
	if (standard > 1)
		return cli_fail(EXIT_USAGE, "standard input can be read only once");
	for (size_t i = 0; i < offsets->count; i++)
		if (find_operand(offsets->list[i].trace, offsets->list[i].length, count, operands) <
		    0)
			return cli_fail(EXIT_USAGE, "--offset '%s': name one of the traces",
					offsets->list[i].trace);
	if (settings->selection.step && settings->selection.first_iteration < 0)
		return cli_fail(EXIT_USAGE, "--step needs --iteration");
	selection.pipeline = *settings->pipeline ? settings->pipeline : selection.pipeline;
	selection.module = *settings->module ? settings->module : NULL;
	selection.stream = *settings->stream ? settings->stream : NULL;
	selection.device = *settings->device ? settings->device : NULL;
	status = stagetrace_trace_select(trace, &selection);
	if (status)
		return cli_fail(status == -ENOMEM ? EXIT_FAILED : EXIT_USAGE, "%s",
				stagetrace_trace_error(trace));
	return EXIT_DONE;
}

static int add_operands(struct stagetrace_trace *trace, int count, char **operands,
			const struct input_settings *settings, unsigned int keep)
{
	const struct input_offsets *offsets = &settings->offsets;
	int status = 0;

	/*
	 * --last and --iteration need a first pass over the whole trace, so it must be readable
	 * twice.
	 */
	if (settings->selection.last >= 0 || settings->selection.first_iteration >= 0)
		keep |= KEEP_DUMP;
	if (isatty(STDERR_FILENO))
		trace->ticker.tell = ticker_show;
	for (int i = 0; i < count && !status; i++)
		status = add_operand(trace, operands[i], keep);
	for (size_t i = 0; i < offsets->count && !status; i++)
		status = stagetrace_trace_offset(trace,
						 find_operand(offsets->list[i].trace,
							      offsets->list[i].length, count,
							      operands),
						 offsets->list[i].ns);
	return status ? input_fail(trace) : EXIT_DONE;
}

int input_open(struct stagetrace_trace **result, const char *command, int count, char **operands,
	       const struct input_settings *settings, unsigned int keep)
{
	struct stagetrace_trace *trace = stagetrace_trace_new();
	int status;

	*result = NULL;
	if (!trace)
		return cli_fail(EXIT_FAILED, "out of memory");
	status = check_usage(trace, command, count, operands, settings);
	status = status ?: add_operands(trace, count, operands, settings, keep);
	if (status)
		stagetrace_trace_free(trace);
	else
		*result = trace;
	return status;
}

void input_warn(const struct stagetrace_trace *trace)
{
	for (const char *line = stagetrace_trace_warnings(trace), *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		cli_note("%.*s", (int)(end - line), line);
	}
}

static bool input_is(const struct stagetrace_trace *trace, const char *path)
{
	struct stat ours, other;

	for (size_t i = 0; path && i < trace->count; i++)
		if (!fstat(trace->entries[i].file->fd, &ours) && S_ISREG(ours.st_mode) &&
		    !stat(path, &other) && ours.st_dev == other.st_dev &&
		    ours.st_ino == other.st_ino)
			return true;
	return false;
}

int input_convert(struct stagetrace_trace *trace, const char *path, bool force,
		  int (*run)(const void *settings, struct stagetrace_trace *trace, FILE *out),
		  const void *settings)
{
	struct output output = { 0 };
	int status;

	if (input_is(trace, path))
		status = error_set(&trace->error, -EINVAL,
				   "%s is the trace itself: choose another output", path);
	else
		status = output_open(&output, path, force, &trace->error);
	status = status ?: run(settings, trace, output.file);
	/* If a write failed, commit anyway: that fails too, with a message that names the file. */
	if (!status || (output.file && ferror(output.file)))
		status = output_commit(&output, &trace->error);
	output_discard(&output);
	status = status ? input_fail(trace) : EXIT_DONE;
	stagetrace_trace_free(trace);
	return status;
}
