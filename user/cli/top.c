// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/recorder.h"
#include "cli/screen.h"

#define PLAIN_COLUMNS 100
#define MAX_NOTES 16
/* What the command prints while the screen is up is kept in memory, and its end is shown later. */
#define MAX_CAPTURE (1 << 20)
#define SHOWN_CAPTURE 4096

static const struct option_spec options[] = {
	{ .name = "interval",
	  .type = OPTION_TIME,
	  .offset = offsetof(struct recorder_settings, interval),
	  .value = "T",
	  .help = "Show new figures this often.",
	  .minimum = 100 * NS_PER_MS,
	  .maximum = 3600 * NS_PER_S,
	  .initial = "1s" },
	{ .name = "window",
	  .type = OPTION_TIME,
	  .offset = offsetof(struct recorder_settings, session.live.window),
	  .value = "T",
	  .help = "The recent figures cover at least this long, and at most half as long again.",
	  .minimum = 500 * NS_PER_MS,
	  .maximum = 3600 * NS_PER_S,
	  .initial = "3s" },
	{ 0 },
};

static struct {
	struct recorder_settings settings;
	struct top_view view;
	bool has_screen, is_up, quitting;
	int64_t due;
	int capture;
	struct error notes[MAX_NOTES]; /* the latest, as a ring */
	size_t note_count;
} top;

static void top_note(const char *text)
{
	if (top.is_up)
		error_set(&top.notes[top.note_count++ % MAX_NOTES], 0, "%s", text);
	else
		cli_note("%s", text);
}

/* Quit by SIGINT, as Ctrl-C would, so that the traced command is told to stop too. */
static void top_quit(void)
{
	if (!top.quitting)
		kill(getpid(), SIGINT);
	top.quitting = true;
}

static void top_start(struct session *session)
{
	top.due = session->pass_at + (top.has_screen ? 0 : top.settings.interval);
	if (!top.has_screen)
		return;
	screen_open();
	top.is_up = true;
	session_wake_on(session, STDIN_FILENO);
}

static void capture_trim(void)
{
	char tail[SHOWN_CAPTURE];
	off_t size = top.capture ? lseek(top.capture, 0, SEEK_END) : 0;

	if (size > MAX_CAPTURE &&
	    pread(top.capture, tail, sizeof(tail), size - SHOWN_CAPTURE) == SHOWN_CAPTURE &&
	    (ftruncate(top.capture, 0) || write(top.capture, tail, sizeof(tail)) < 0))
		top_note("cannot keep the command's output");
}

static void capture_show(void)
{
	off_t size = lseek(top.capture, 0, SEEK_END), from = MAX(size - SHOWN_CAPTURE, 0);
	char tail[SHOWN_CAPTURE];
	ssize_t length = pread(top.capture, tail, sizeof(tail), from);

	if (length <= 0)
		return;
	cli_note("%s command's output:", from ? "the end of the" : "the");
	fwrite(tail, 1, length, stderr);
}

static void lines_print(void)
{
	for (size_t i = 0; i < top.view.count; i++)
		puts(top.view.lines[i].text);
	putchar('\n');
	if (fflush(stdout))
		top_quit();
}

static void top_update(struct session *session)
{
	enum screen_request request = top.is_up ? screen_read_keys(&top.view) : SCREEN_NOTHING;

	if (request == SCREEN_QUIT)
		top_quit();
	capture_trim();
	if (session->pass_at < top.due && request != SCREEN_REDRAW)
		return;
	if (session->pass_at >= top.due)
		top.due = MAX(top.due + top.settings.interval,
			      session->pass_at + top.settings.interval / 2);
	if (top_view_fill(&top.view, session))
		top_note("out of memory for the table");
	else if (top.is_up)
		screen_draw(&top.view,
			    top.note_count ? top.notes[(top.note_count - 1) % MAX_NOTES].text : "");
	else
		lines_print();
}

static void top_stop(void)
{
	if (top.is_up)
		screen_close();
	top.is_up = false;
	for (size_t i = top.note_count - MIN(top.note_count, MAX_NOTES); i < top.note_count; i++)
		cli_note("%s", top.notes[i % MAX_NOTES].text);
}

int cli_top(int argc, char **argv)
{
	static const struct recorder_view view = { top_start, top_update, top_stop };
	struct recorder_settings *settings = &top.settings;
	static struct command_spec command = {
		.name = "top",
		.description =
			"Show each stage's last few seconds beside its totals, and mark the bottleneck. Off a terminal it prints plain lines. It writes a dump only with -o.",
		.more_options = options,
	};
	int status = recorder_parse(settings, &command, argc, argv);

	if (status)
		return status;
	if (settings->output && !strcmp(settings->output, "-"))
		return cli_fail(EXIT_USAGE, "standard output is the table's: give -o a file");
	settings->no_dump |= !settings->output;
	settings->session.note = top_note;
	top.view.columns = PLAIN_COLUMNS;
	top.view.all_streams = settings->streams;
	top.has_screen = screen_is_possible();
	if (top.has_screen && settings->session.command) {
		top.capture = memfd_create("output", MFD_CLOEXEC);
		if (top.capture < 0 || fcntl(top.capture, F_SETFL, O_APPEND))
			return cli_fail(EXIT_FAILED,
					"cannot keep the command's output off the screen");
		settings->session.command_output = top.capture;
	}
	status = recorder_run(settings, &view);
	if (top.capture)
		capture_show();
	top_view_release(&top.view);
	return status;
}
