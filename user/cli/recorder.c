// SPDX-License-Identifier: MIT
#include "cli/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <stagetrace.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "interpret/probe/spec_parser.h"
#include "record/privileges.h"
#include "record/user_sessions.h"
#include "source/module/char_device.h"

struct recorder {
	struct recorder_settings *settings;
	const struct recorder_view *view;
	struct session session;
	struct user_sessions *users; /* with --follow */
	struct metrics metrics;
	int fd; /* of a single dump, or -1 */
};

/*
 * Open /dev/null on any of the descriptors 0 to 2 that is closed. Otherwise the dump could be
 * opened as descriptor 2, and our messages would be written into it.
 */
static void standard_streams_hold(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static bool errors_are_discarded(void)
{
	struct stat errors, null;

	return !fstat(STDERR_FILENO, &errors) && !stat("/dev/null", &null) &&
	       S_ISCHR(errors.st_mode) && errors.st_rdev == null.st_rdev;
}

static int dump_create(struct recorder_settings *settings, struct error *error)
{
	char *name = settings->default_output;
	size_t size = sizeof(settings->default_output), length;
	time_t now = time(NULL);
	int fd = -EEXIST;

	if (settings->output)
		return output_create(strcmp(settings->output, "-") ? settings->output :
								     "/dev/stdout",
				     settings->force, error);
	settings->output = name;
	length = strftime(name, size, "stagetrace-%Y%m%d-%H%M%S", localtime(&now));
	for (int number = 1; fd == -EEXIST; number++) {
		snprintf(name + length, size - length, number == 1 ? ".stg" : "-%d.stg", number);
		fd = output_create(name, false, error);
	}
	return fd;
}

/*
 * Delete the dump, but only if @path is the regular file that we created: not a device, a pipe, or
 * a link such as /dev/stdout.
 */
static void dump_remove(const char *path, int fd)
{
	struct stat named, opened;

	if (!lstat(path, &named) && !fstat(fd, &opened) && S_ISREG(named.st_mode) &&
	    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
		unlink(path);
}

/*
 * Refuse --cycles if the CPU has no counters. Other errors are ignored, because the traced program
 * opens its own counters, and may have permissions that we lack.
 */
static int cycles_check(const struct session_settings *settings, struct error *error)
{
	stagetrace_cycles_t *counter;
	int result;

	if (!settings->cycles)
		return 0;
	result = stagetrace_cycles_open(&counter, "task:user");
	stagetrace_cycles_close(counter);
	return result == -EOPNOTSUPP ? char_device_explain_counter("task", result, error) : 0;
}

/*
 * Privileges are kept if we start a command. It would inherit the reduced set, and it should run
 * just as it does without us.
 */
static int recorder_drop_privileges(const struct recorder_settings *settings, struct error *error)
{
	const struct session_settings *session = &settings->session;
	bool has_process = settings_have_process(session);
	struct privilege_needs needs = {
		.user = settings->user,
		.processes = has_process,
		.probes = has_process || session->devices || session->bpf.v4l2 ||
			  session->bpf.fences || session->bpf.probes.kernel_count,
	};

	return session->command ? 0 : privileges_drop(&needs, error);
}

static int recorder_open_output(struct recorder *recorder, struct error *error)
{
	struct recorder_settings *settings = recorder->settings;
	struct archive *archive = &recorder->session.archive;

	if (settings->no_dump)
		return 0;
	if (settings->session.archive.limit)
		return archive_open_directory(archive, settings->output, error);
	recorder->fd = dump_create(settings, error);
	return recorder->fd < 0 ? recorder->fd : archive_open_file(archive, recorder->fd, error);
}

/*
 * Everything that can fail is set up before the command is started. The dump is created last of
 * those, so that an earlier failure leaves no file behind.
 */
static int recorder_start(struct recorder *recorder, struct error *error)
{
	const struct recorder_settings *settings = recorder->settings;
	int result = session_open(&recorder->session, &settings->session, error);

	if (!result && settings->session.follow.count)
		result = user_sessions_open(&recorder->users, &recorder->session, error);
	result = result ?: cycles_check(&settings->session, error);
	result = result ?: metrics_listen(&recorder->metrics, error);
	result = result ?: recorder_drop_privileges(settings, error);
	result = result ?: metrics_open_file(&recorder->metrics, settings->force, error);
	result = result ?: recorder_open_output(recorder, error);
	result = result ?: session_start(&recorder->session, error);
	/* The descriptor stays open until we exit, as the dump's thread may still be using it. */
	if (result && recorder->fd >= 0)
		dump_remove(settings->output, recorder->fd);
	return result;
}

/* Record until the session ends, and print the result. Returns true if it failed. */
static bool recorder_record(struct recorder *recorder)
{
	const struct recorder_settings *settings = recorder->settings;
	struct session *session = &recorder->session;
	struct error error, late_error;
	int result, finished;

	progress_announce(session, settings->no_dump ? NULL : settings->output);
	if (recorder->view->start)
		recorder->view->start(session);
	while ((result = session_step(session, &error)) > 0) {
		metrics_update(&recorder->metrics);
		recorder->view->update(session);
	}
	recorder->view->stop();
	finished = session_finish(session, &late_error);
	metrics_close(&recorder->metrics);
	if (result)
		cli_note("%s", error.text);
	else if (finished)
		cli_note("%s: %s", settings->output ?: "recording", late_error.text);
	else
		progress_conclude(session, settings->no_dump ? NULL : settings->output,
				  !settings->no_report, settings->streams);
	if (result || finished)
		progress_tell_disk_losses(session);
	return result || finished;
}

static int recorder_conclude(struct session *session, bool failed)
{
	const struct session_settings *settings = session->settings;
	int status;

	if (settings->command && session->target.running && session->target.interrupts < 2)
		cli_note("the recording is over; waiting for '%s' (process %d) to end",
			 settings->command[0], session->target.command);
	status = target_wait(&session->target);
	if (failed)
		return status ?: EXIT_FAILED;
	if (settings->pids.count && !session->events && !session->sources.found &&
	    !session->has_gauges)
		return EXIT_FAILED;
	return status;
}

int recorder_run(struct recorder_settings *settings, const struct recorder_view *view)
{
	struct recorder recorder = { .settings = settings,
				     .view = view,
				     .metrics = { .settings = &settings->metrics,
						  .session = &recorder.session },
				     .fd = -1 };
	struct error error;
	int status;

	settings->session.endless = settings->session.archive.limit || settings->no_dump;
	standard_streams_hold();
	settings->no_report |= errors_are_discarded();
	settings->session.live.unread = settings->no_report && !settings->session.archive.limit;
	if (recorder_start(&recorder, &error))
		status = cli_fail(EXIT_FAILED, "%s", error.text);
	else
		status = recorder_conclude(&recorder.session, recorder_record(&recorder));
	metrics_close(&recorder.metrics);
	session_close(&recorder.session);
	user_sessions_free(recorder.users);
	probe_list_release(&settings->session.bpf.probes);
	return status;
}
