// SPDX-License-Identifier: MIT
#include "cli/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/recorder.h"
#include "interpret/probe/spec_parser.h"
#include "record/privileges.h"
#include "source/stacks/stack_source.h"

#define MAX_TIME (3650 * 86400 * NS_PER_S)
#define MAX_STORAGE (65536LL << 30)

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

static int phases_parse(void *field, const char *text, struct error *error)
{
	do {
		size_t length = strcspn(text, ",");

		if (length == strlen("load") && !strncmp(text, "load", length))
			*(unsigned int *)field |= PHASE_LOAD;
		else if (length == strlen("execute") && !strncmp(text, "execute", length))
			*(unsigned int *)field |= PHASE_EXECUTE;
		else
			return error_set(error, -EINVAL, "choose load, execute or load,execute");
		text += length;
	} while (*text++);
	return 0;
}

static int listen_check(void *field, const char *text, struct error *error)
{
	return metrics_http_check(text, error);
}

static int user_check(void *field, const char *text, struct error *error)
{
	return privileges_check_user(text, error);
}

#define FIELD(name) offsetof(struct recorder_settings, name)

const struct option_spec recorder_options[] = {
	{ .name = "output",
	  .letter = 'o',
	  .type = OPTION_TEXT,
	  .offset = FIELD(output),
	  .value = "PATH",
	  .help = "The dump, or the directory of --storage-limit or --flight-recorder. By default, record makes a new file named after the date and time." },
	{ .name = "force",
	  .type = OPTION_FLAG,
	  .offset = FIELD(force),
	  .help = "Replace the dump if it exists." },
	{ .name = "no-dump",
	  .offset = FIELD(no_dump),
	  .help = "Write no dump, as when only the metrics are wanted.",
	  .excludes = { "output" } },
	{ .name = "pid",
	  .letter = 'p',
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.pids),
	  .value = "PID[,PID...]",
	  .help = "Trace running processes, until they exit or Ctrl-C.",
	  .parse = pids_parse },
	{ .name = "follow",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.follow),
	  .value = "NAME[@USER][,...]",
	  .help = "Trace every process with such a name, now and whenever one starts. A name may be a shell pattern. With @USER, only that user's. Other users than root and the first one named get rows and dumps of their own.",
	  .parse = follow_list_parse,
	  .excludes = { "pid" } },
	{ .name = "devices",
	  .type = OPTION_TEXT,
	  .offset = FIELD(session.devices),
	  .value = "all|ID[,ID...]",
	  .help = "Trace these devices' jobs through the kernel module; a name serves as an ID." },
	{ .name = "cycles",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.cycles),
	  .help = "Count CPU cycles per frame in libstagetrace's stages." },
	{ .name = "delay",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.delay),
	  .value = "T",
	  .help = "Start recording after this long.",
	  .maximum = MAX_TIME },
	{ .name = "duration",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.duration),
	  .value = "T",
	  .help = "Stop recording after this long; a command runs on.",
	  .minimum = NS_PER_MS,
	  .maximum = MAX_TIME },
	{ .name = "buffer",
	  .type = OPTION_SIZE,
	  .offset = FIELD(session.buffer),
	  .value = "SIZE",
	  .help = "The most ring memory for each traced process, and for devices.",
	  .minimum = MEMORY_MIN_BUFFER,
	  .maximum = MEMORY_MAX_BUFFER,
	  .initial = "32M" },
	{ .name = "memory-limit",
	  .type = OPTION_SIZE,
	  .offset = FIELD(session.memory_limit),
	  .value = "SIZE",
	  .help = "The most memory that the recorder uses for events, however many processes it traces. What does not fit is counted as lost.",
	  .minimum = MEMORY_BUDGET_MIN,
	  .maximum = MEMORY_BUDGET_MAX,
	  .initial = "384M" },
	{ .name = "probe",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.bpf.probes),
	  .value = "SPEC",
	  .help = "Make a stage of a function, as in detect=./app:run_model; of two, as in npu=libnpu.so:submit..on_done,frame=arg1,stream=arg0; or of two usdt:PROVIDER:NAME. In Python, as in post=py:app:postprocess. In the kernel, of kernel:FUNCTION, of two, or of two tracepoint:SYSTEM:NAME. May be repeated.",
	  .parse = probe_list_parse },
	{ .name = "probe-rate",
	  .type = OPTION_NUMBER,
	  .offset = FIELD(session.bpf.rate),
	  .value = "N",
	  .help = "Take uprobes out for a while, and probes in the kernel for good, when they fire more than N times a second; 0 for never.",
	  .initial = BPF_DEFAULT_RATE },
	{ .name = "no-preload",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.no_preload),
	  .help = "Start the command without the preloaded library, which records its waits." },
	{ .name = "stacks",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.stacks),
	  .help = "Sample call stacks, on and off the CPU, to name the functions that each stage spends its time in." },
	{ .name = "stack-rate",
	  .type = OPTION_NUMBER,
	  .offset = FIELD(session.stack_rate),
	  .value = "HZ",
	  .help = "Take so many samples of each thread a second.",
	  .minimum = 1,
	  .maximum = STACKS_MAX_RATE,
	  .initial = STACKS_DEFAULT_RATE,
	  .needs = { "stacks" } },
	{ .name = "sched",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.sched),
	  .help = "Split each stage's time into running, waiting for a CPU, and blocked." },
	{ .name = "v4l2",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.v4l2),
	  .help = "Trace the buffers of every video device." },
	{ .name = "fences",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.bpf.fences),
	  .help = "Trace GPU and accelerator jobs by their DMA fences." },
	{ .name = "streams",
	  .type = OPTION_FLAG,
	  .offset = FIELD(streams),
	  .help = "Add a row for each stream to the closing profile." },
	{ .name = "no-report",
	  .type = OPTION_FLAG,
	  .offset = FIELD(no_report),
	  .help = "Print no closing profile, which saves the recorder nearly half of its work." },
	{ .name = "name-stream",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.naming),
	  .value = "NAME=PATTERN",
	  .help = "Give this name to the streams whose source or URL matches the shell pattern, as in door='rtsp://*/front*'. May be repeated.",
	  .parse = stream_naming_parse,
	  .is_secret = true },
	{ .name = "keep-arguments",
	  .type = OPTION_FLAG,
	  .offset = FIELD(session.keep_arguments),
	  .help = "Store the command's arguments, which may hold secrets. Reports and exports then show them." },
	{ .name = "phase",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.phases),
	  .value = "load,execute",
	  .help = "Record only the stages of these phases.",
	  .parse = phases_parse,
	  .initial = "load,execute" },
	{ .name = "sample",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.samples),
	  .value = "NAME[@HZ][,...]",
	  .help = "Record gauges, once a second or HZ times: cpu, memory, process and thermal, up to 10; network, disk, frequency, power, gpu and device, up to 100; or all that this machine has.",
	  .parse = sample_choice_parse },
	{ .name = "storage-limit",
	  .type = OPTION_SIZE,
	  .offset = FIELD(session.archive.limit),
	  .value = "SIZE",
	  .help = "Keep the directory PATH within this size, by deleting the oldest slices or flight recorder dumps.",
	  .minimum = SLICES_MIN_LIMIT,
	  .maximum = MAX_STORAGE,
	  .needs = { "output" } },
	{ .name = "flight-recorder",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.archive.flight),
	  .value = "T",
	  .help = "Keep the last T in memory, and write a dump into the directory PATH on SIGUSR1 or a --trigger.",
	  .minimum = 100 * NS_PER_MS,
	  .maximum = 3600 * NS_PER_S,
	  .needs = { "output" },
	  .implies = { "storage-limit", "256M" } },
	{ .name = "trigger",
	  .type = OPTION_CUSTOM,
	  .offset = FIELD(session.live.rules),
	  .value = "RULE",
	  .help = "Write a dump on STAGE:latency>T, STAGE:dropped or STAGE:stall>T. STAGE is a module, a process or module/process, and may be a shell pattern. SOURCE..SINK:latency>T is a rule on whole paths, and either name may be left out. May be repeated.",
	  .parse = rule_list_parse,
	  .needs = { "flight-recorder" } },
	{ .name = "after-trigger",
	  .type = OPTION_TIME,
	  .offset = FIELD(session.archive.after),
	  .value = "T",
	  .help = "How long a flight recorder's dump goes on past its trigger.",
	  .maximum = 600 * NS_PER_S,
	  .initial = "1s",
	  .needs = { "flight-recorder" } },
	{ .name = "metrics-listen",
	  .type = OPTION_TEXT,
	  .offset = FIELD(metrics.listen),
	  .value = "[HOST]:PORT",
	  .help = "Serve Prometheus metrics at /metrics. HOST is 127.0.0.1 unless given.",
	  .parse = listen_check },
	{ .name = "metrics-file",
	  .type = OPTION_TEXT,
	  .offset = FIELD(metrics.file),
	  .value = "FILE",
	  .help = "Keep Prometheus metrics in FILE, as for node_exporter's textfile collector." },
	{ .name = "metrics-interval",
	  .type = OPTION_TIME,
	  .offset = FIELD(metrics.interval),
	  .value = "T",
	  .help = "How often the metrics file is replaced.",
	  .minimum = 100 * NS_PER_MS,
	  .maximum = 3600 * NS_PER_S,
	  .initial = "2s",
	  .needs = { "metrics-file" } },
	{ .name = "metrics-streams",
	  .type = OPTION_NUMBER,
	  .offset = FIELD(session.live.metered_streams),
	  .value = "N",
	  .help = "N streams get a label of their own, and the rest share one. A closed stream gives its label up to a new one.",
	  .maximum = METER_MAX_LABELS,
	  .initial = "64",
	  .needs = { "metrics-listen", "metrics-file" } },
	{ .name = "user",
	  .type = OPTION_TEXT,
	  .offset = FIELD(user),
	  .value = "USER",
	  .help = "Start as root, and become USER before anything is written.",
	  .parse = user_check },
	{ 0 },
};

/*
 * Check the rules that the table of options cannot express, mostly because they involve the traced
 * command, which is not an option. Returns an error message, or NULL.
 */
static const char *settings_mistake(const struct recorder_settings *settings)
{
	const struct session_settings *session = &settings->session;
	bool to_standard_output = settings->output && !strcmp(settings->output, "-");
	bool has_process = settings_have_process(session);

	if (session->command && session->pids.count)
		return "give either a command or -p, not both";
	if (session->command && session->follow.count)
		return "give either a command or --follow, not both";
	if (session->command && settings->user)
		return "give either a command or --user, not both; run the command under setpriv or runuser";
	if (!has_process && session->cycles)
		return "--cycles needs a process: give '-- COMMAND' or '-p PID'";
	if (!session->command && session->bpf.probes.python_count)
		return "a Python probe is put in place as its program starts: give '-- COMMAND'";
	if (!has_process && session->stacks)
		return "--stacks needs a process: give '-- COMMAND' or '-p PID'";
	if (!has_process && (session->bpf.probes.count || session->bpf.sched))
		return "--probe and --sched need '-- COMMAND' or '-p PID'";
	if (!has_process && !session->devices && !session->bpf.v4l2 && !session->bpf.fences &&
	    !session->bpf.probes.kernel_count && !session->samples.any)
		return "nothing to record: give '-- COMMAND', '-p PID', '--follow NAME', '--devices all' or '--sample all'; see --help";
	if (to_standard_output && session->archive.limit)
		return "standard output is no directory: give -o one";
	if (to_standard_output && session->command)
		return "standard output is the command's: give -o a file";
	return NULL;
}

/*
 * A stall rule fires only when the stall has lasted for the rule's time, and the dump reaches back
 * from that moment. With stall>10s and --flight-recorder 5s, the dump would hold nothing from
 * before the stall, so that is refused.
 */
static int stalls_check(const struct session_settings *session)
{
	const struct rule_list *list = &session->live.rules;

	for (const struct rule *rule = list->rules; rule < list->rules + list->count; rule++)
		if (rule->kind == RULE_STALL && rule->limit >= session->archive.flight)
			return cli_fail(
				EXIT_USAGE,
				"--trigger '%s': a dump would hold nothing from before the stall; give a time from 1us to under %s, or a longer --flight-recorder",
				rule->text, units_time((double)session->archive.flight).text);
	return 0;
}

int recorder_parse(struct recorder_settings *settings, struct command_spec *command, int argc,
		   char **argv)
{
	struct session_settings *session = &settings->session;
	const char *mistake;
	int first;

	command->usage =
		"[OPTIONS] -- COMMAND...\n[OPTIONS] -p PID[,PID...]\n[OPTIONS] --follow NAME[,NAME...]\n[OPTIONS] --devices all|ID[,ID...]\n[OPTIONS] --sample NAME[@HZ][,...]";
	command->options = recorder_options;
	command->runs_command = true;
	command->effective = &settings->effective;
	first = options_parse(command, settings, argc, argv);

	session->command = first < argc ? argv + first : NULL;
	session->options = settings->effective;
	session->live.metered = settings->metrics.listen || settings->metrics.file;
	session->note = progress_note;
	mistake = settings_mistake(settings);
	return mistake ? cli_fail(EXIT_USAGE, "%s", mistake) : stalls_check(session);
}
