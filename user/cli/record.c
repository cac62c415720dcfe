// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <stagetrace.h>

#include "cli/cli.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "source/module/node.h"

struct settings {
	struct session_settings session;
	const char *output;
	bool force;
	bool streams;
	char default_output[64];
};

static int pids_parse(void *field, const char *text, struct error *error)
{
	struct pid_list *list = field;
	char *end;

	do {
		long pid = strtol(text, &end, 10);
		size_t i = 0;

		if (*text < '0' || *text > '9' || pid < 1 || pid >= INT_MAX ||
		    (*end && *end != ','))
			return error_set(error, -EINVAL, "expected process ids, such as 1234,1240");
		while (i < list->count && list->pids[i] != pid)
			i++;
		if (i == TARGET_MAX_PIDS)
			return error_set(error, -E2BIG, "more than %d processes", TARGET_MAX_PIDS);
		list->pids[i] = (pid_t)pid;
		list->count += i == list->count;
		text = end + 1;
	} while (*end);
	return 0;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
	{ .name = "output",
	  .letter = 'o',
	  .type = OPTION_TEXT,
	  .offset = FIELD(output),
	  .value = "PATH",
	  .help = "the dump; by default a new file named after the date and time" },
	{ .name = "force",
	  .type = OPTION_FLAG,
	  .offset = FIELD(force),
	  .help = "replace the dump if it exists" },
	{ .name = "pid",
	  .letter = 'p',
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.pids),
	  .value = "PID[,PID...]",
	  .help = "trace running processes, until they exit or Ctrl-C",
	  .parse = pids_parse },
	{ .name = "devices",
	  .type = OPTION_TEXT,
	  .offset = FIELD(session.devices),
	  .value = "all|ID[,ID...]",
	  .help = "trace these devices' jobs through the kernel module; a name serves as an ID" },
	{ .name = "cycles",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.cycles),
	  .help = "count CPU cycles per frame in libstagetrace's stages" },
	{ .name = "delay",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.delay),
	  .value = "T",
	  .help = "start recording after this long",
	  .maximum = EVENT_TIME_LIMIT },
	{ .name = "duration",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.duration),
	  .value = "T",
	  .help = "stop recording after this long; a command runs on",
	  .minimum = 1,
	  .maximum = EVENT_TIME_LIMIT },
	{ .name = "buffer",
	  .type = OPTION_SIZE,
	  .offset = FIELD(session.buffer),
	  .value = "SIZE",
	  .help = "the most ring memory for each traced process, and for devices (default 32M)",
	  .minimum = MEMORY_MIN_BUFFER,
	  .maximum = MEMORY_MAX_BUFFER },
	{ .name = "probe",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.bpf.probes),
	  .value = "SPEC",
	  .help = "make a stage of a function, as in detect=./app:run_model; of two, as in npu=libnpu.so:submit..on_done,frame=arg1,stream=arg0; or of two usdt:PROVIDER:NAME. May be repeated",
	  .parse = probe_list_parse },
	{ .name = "probe-rate",
	  .type = OPTION_NUMBER,
	  .offset = FIELD(session.bpf.rate),
	  .value = "N",
	  .help = "remove uprobes that fire more than N times a second; 0 for never",
	  .initial = BPF_DEFAULT_RATE },
	{ .name = "sched",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.sched),
	  .help = "split each stage's time into running, waiting for a CPU, and blocked" },
	{ .name = "v4l2",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.v4l2),
	  .help = "trace the buffers of every video device" },
	{ .name = "fences",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.fences),
	  .help = "trace GPU and accelerator jobs by their DMA fences" },
	{ .name = "streams",
	  .type = OPTION_FLAG,
	  .offset = FIELD(streams),
	  .help = "add a row for each stream to the closing profile" },
	{ 0 },
};

static const struct command_spec command = {
	.name = "record",
	.usage =
		"[OPTIONS] -- COMMAND...\n[OPTIONS] -p PID[,PID...]\n[OPTIONS] --devices all|ID[,ID...]",
	.description =
		"Trace a command and its children, or running processes, into a dump, and print their profile to standard error. GStreamer, FFmpeg and libstagetrace are recognised with no option.",
	.options = options,
	.runs_command = true,
};

/* Otherwise the dump could get the number of a closed stream, and our messages with it. */
static void standard_streams_hold(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static int dump_create(struct settings *settings, struct error *error)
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

/* Only a file that we made: not a device or a pipe, nor what standard output leads to. */
static void dump_remove(const char *path, int fd)
{
	struct stat named, opened;

	if (!lstat(path, &named) && !fstat(fd, &opened) && S_ISREG(named.st_mode) &&
	    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
		unlink(path);
}

static int record_run(struct session *session, const struct settings *settings)
{
	struct error error, late_error;
	int result, finished, status;

	if (!settings->session.command)
		cli_note("recording to %s; Ctrl-C stops", settings->output);
	while ((result = session_step(session, &error)) > 0)
		progress_update(session);
	finished = session_finish(session, &late_error);
	progress_clear();
	if (result)
		cli_note("%s", error.text);
	else if (finished)
		cli_note("%s: %s", settings->output, late_error.text);
	else
		progress_conclude(session, settings->output, settings->streams);

	if (settings->session.command && session->target.running && session->target.interrupts < 2)
		cli_note("the recording is over; waiting for '%s' (process %d) to end",
			 settings->session.command[0], session->target.command);
	status = target_wait(&session->target);
	if (result || finished)
		return status ?: EXIT_FAILED;
	if (settings->session.pids.count && !session->events && !session->found)
		return EXIT_FAILED;
	return status;
}

/* The traced program opens counters of its own, so only a lack of hardware is sure to stop it. */
static int cycles_check(const struct session_settings *settings, struct error *error)
{
	stagetrace_cycles_t *counter;
	int result;

	if (!settings->cycles)
		return 0;
	result = stagetrace_cycles_open(&counter, "task:user");
	stagetrace_cycles_close(counter);
	return result == -EOPNOTSUPP ? node_explain_counter("task", result, error) : 0;
}

static int record_start(struct session *session, struct settings *settings)
{
	struct error error;
	int fd, status;

	if (session_open(session, &settings->session, &error) ||
	    cycles_check(&settings->session, &error))
		return cli_fail(EXIT_FAILED, "%s", error.text);
	fd = dump_create(settings, &error);
	if (fd < 0)
		return cli_fail(EXIT_FAILED, "%s", error.text);
	if (session_start(session, fd, &error)) {
		status = cli_fail(EXIT_FAILED, "%s", error.text);
		dump_remove(settings->output, fd);
		/* The dump's thread may still use the descriptor, which goes with the process. */
		return status;
	}
	return record_run(session, settings);
}

int cli_record(int argc, char **argv)
{
	struct settings settings = { .session = { .buffer = MEMORY_DEFAULT_BUFFER,
						  .note = progress_note } };
	int first = options_parse(&command, &settings, argc, argv), status;
	struct session session;
	bool has_process;

	settings.session.command = first < argc ? argv + first : NULL;
	if (settings.session.command && settings.session.pids.count)
		return cli_fail(EXIT_USAGE, "give either a command or -p, not both");
	has_process = settings.session.command || settings.session.pids.count;
	if (!has_process && settings.session.cycles)
		return cli_fail(EXIT_USAGE,
				"--cycles needs a process: give '-- COMMAND' or '-p PID'");
	if (!has_process && (settings.session.bpf.probes.count || settings.session.bpf.sched))
		return cli_fail(EXIT_USAGE, "--probe and --sched need '-- COMMAND' or '-p PID'");
	if (!has_process && !settings.session.devices && !settings.session.bpf.v4l2 &&
	    !settings.session.bpf.fences)
		return cli_fail(
			EXIT_USAGE,
			"nothing to record: give '-- COMMAND', '-p PID' or '--devices all'; see 'stagetrace record --help'");
	if (settings.session.command && settings.output && !strcmp(settings.output, "-"))
		return cli_fail(EXIT_USAGE, "standard output is the command's: give -o a file");

	standard_streams_hold();
	status = record_start(&session, &settings);
	session_close(&session);
	probe_list_release(&settings.session.bpf.probes);
	return status;
}
