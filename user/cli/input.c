// SPDX-License-Identifier: MIT
#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "formats/report.h"
#include "store/dump_reader.h"
#include "store/read_ahead.h"

static int check_usage(const char *command, int count, const struct selection *selection)
{
	if (!count)
		return cli_fail(EXIT_USAGE, "name the trace to read: see 'stagetrace %s --help'",
				command);
	if (count > 1)
		return cli_fail(EXIT_USAGE, "this version cannot merge traces: give one at a time");
	if (selection->last != SELECTION_UNSET &&
	    (selection->from != SELECTION_UNSET || selection->to != SELECTION_UNSET))
		return cli_fail(EXIT_USAGE, "give either --last, or --from and --to");
	if (!selection->last)
		return cli_fail(EXIT_USAGE, "the window is empty: --last must be more than 0");
	if (selection->to != SELECTION_UNSET && selection->to <= MAX(selection->from, 0))
		return cli_fail(EXIT_USAGE, "the window is empty: --to must be later than %s",
				selection->from == SELECTION_UNSET ? "0" : "--from");
	return EXIT_DONE;
}

static int open_file(struct input *input, const char *path, struct error *error)
{
	bool standard = !strcmp(path, "-");

	input->path = standard ? "standard input" : path;
	if (standard && isatty(STDIN_FILENO))
		return error_set(error, -EINVAL, "standard input is a terminal: pipe a dump in");
	input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0)
		return error_set(error, -errno, "cannot open %s: %s", input->path, strerror(errno));
	return 0;
}

static bool copy(int from, FILE *to)
{
	char buffer[1 << 16];
	ssize_t size;

	while ((size = read(from, buffer, sizeof(buffer))) > 0)
		if (!fwrite(buffer, size, 1, to))
			return false;
	return !size && !fflush(to);
}

/* --last has to know where the trace ends before the first event, which a pipe cannot tell. */
static int make_seekable(struct input *input, struct error *error)
{
	FILE *file;
	int status = 0;

	if (lseek(input->fd, 0, SEEK_CUR) >= 0)
		return 0;
	file = tmpfile();
	if (!file || !copy(input->fd, file) || dup2(fileno(file), input->fd) < 0 ||
	    lseek(input->fd, 0, SEEK_SET) < 0)
		status = error_set(error, -errno, "cannot keep a temporary copy of %s: %s",
				   input->path, strerror(errno));
	if (file)
		fclose(file);
	return status;
}

static int choose_window(struct input *input, const struct selection *selection,
			 struct error *error)
{
	const struct trace_info *info = &input->trace->info;
	int status = input->trace->measure(input->trace, error);
	int64_t length = info->end.monotonic - info->start.monotonic;

	if (status)
		return status;
	if (selection->from >= length)
		return error_set(error, -ERANGE,
				 "the window is empty: %s lasts only %s, so give "
				 "an earlier --from",
				 input->path, units_time(length).text);
	if (selection->from != SELECTION_UNSET)
		input->window.from = info->start.monotonic + selection->from;
	if (selection->to != SELECTION_UNSET)
		input->window.to = info->start.monotonic + selection->to;
	if (selection->last != SELECTION_UNSET)
		input->window = (struct window){ info->end.monotonic - selection->last,
						 info->end.monotonic };
	return 0;
}

int input_open(struct input *input, const char *command, int count, char **operands,
	       const struct selection *selection)
{
	int status = check_usage(command, count, selection);
	struct error error;

	*input = (struct input){ .fd = -1, .window = WINDOW_ALL };
	if (status)
		return status;
	input->windowed = MAX(MAX(selection->from, selection->to), selection->last) >= 0;
	if (open_file(input, operands[0], &error) ||
	    (input->windowed && make_seekable(input, &error)) ||
	    dump_reader_open(&input->trace, input->fd, input->path, &error) ||
	    (input->windowed && choose_window(input, selection, &error)) ||
	    read_ahead_start(&input->trace, &error)) {
		input_close(input);
		return cli_fail(EXIT_FAILED, "%s", error.text);
	}
	return EXIT_DONE;
}

int input_replay(struct input *input, struct event_sink sink, struct error *error)
{
	const struct event *events;
	int count;

	while ((count = input->trace->read(input->trace, &events, error)) > 0) {
		int status = sink.write(sink.context, events, count);

		if (status == -EIO)
			return 0;
		if (status == -E2BIG)
			return error_set(error, status,
					 "%s has over %s pairs of a stage and a stream, which is "
					 "more than a profile can hold",
					 input->path, units_count(PROFILE_MAX_ROWS).text);
		if (status)
			return error_no_memory(error);
	}
	return count;
}

struct window input_extent(const struct input *input)
{
	const struct trace_info *info = &input->trace->info;

	return (struct window){ MAX(input->window.from, info->start.monotonic),
				MIN(input->window.to, info->end.monotonic) };
}

void input_warn(const struct input *input, const struct summary *summary)
{
	report_losses(stderr, CLI_PREFIX, &input->trace->info, summary->lost_events);
	if (!summary->events)
		cli_note("%s has no frames%s", input->path,
			 input->windowed ? " in this window: try a wider one" :
					   ": its text report says why that may be");
}

static bool input_is(const struct input *input, const char *path)
{
	struct stat ours, other;

	return path && !fstat(input->fd, &ours) && S_ISREG(ours.st_mode) && !stat(path, &other) &&
	       ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

int input_convert(struct input *input, const char *path, bool force,
		  int (*run)(const void *settings, struct input *input, FILE *out,
			     struct error *error),
		  const void *settings)
{
	struct output output = { 0 };
	struct error error;
	int status;

	if (input_is(input, path))
		status = error_set(&error, -EINVAL, "%s is the trace itself: choose another output",
				   path);
	else
		status = output_open(&output, path, force, &error);
	status = status ?: run(settings, input, output.file, &error);
	status = status ?: output_commit(&output, &error);
	output_discard(&output);
	input_close(input);
	return status ? cli_fail(EXIT_FAILED, "%s", error.text) : EXIT_DONE;
}

void input_close(struct input *input)
{
	if (input->trace)
		input->trace->close(input->trace);
	if (input->fd >= 0)
		close(input->fd);
}
