// SPDX-License-Identifier: MIT
/*
 * `stagetrace doctor`. Each check tries to use the feature, because neither the kernel's version
 * nor its config file shows whether this user is allowed to.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/doctor_program.h"
#include "cli/metrics_http.h"
#include "cli/options.h"
#include "cli/doctor_pipeline.h"
#include "formats/json.h"
#include "formats/report/report.h"
#include "model/clock.h"
#include "record/environment.h"
#include "record/preload_check.h"
#include "source/bpf/bpf_source.h"
#include "source/kernel/kernel_source.h"
#include "source/module/char_device.h"
#include "source/sample/sample_source.h"
#include "source/stacks/stack_source.h"

#define DETAIL_COLUMN 20
#define INSTEAD "Instead: "

/* A check gives 0 or a negative errno, and either way a sentence in @detail. */
static int check_library(struct error *detail)
{
	int fd = memfd_create("doctor", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return error_set(
			detail, -errno,
			"memfd_create() fails: it needs CONFIG_MEMFD_CREATE, and no sandbox against it");
	close(fd);
	if (access("/proc/self/fd", R_OK))
		return error_set(detail, -errno, "/proc is missing: mount it, with CONFIG_PROC_FS");
	return error_set(detail, 0, "programs that use libstagetrace, stamped with %s",
			 clock_counter_is_steady() ? "the CPU's raw counter" : "clock_gettime()");
}

static int check_gstreamer(struct error *detail)
{
	char plugin[PATH_MAX];

	if (environment_find_plugin(plugin))
		return doctor_try_gstreamer(detail);
	return error_set(
		detail, -ENOENT,
		"%s is missing: install gstreamer1.0-stagetrace, or unpack the whole archive, "
		"or install libgstreamer1.0-dev and build again",
		plugin);
}

static int check_preload(struct error *detail)
{
	char library[PATH_MAX];
	struct program_abi abi;

	if (!environment_find_preload(library))
		return error_set(detail, -ENOENT,
				 "%s is missing: run 'make install', or unpack the whole archive",
				 library);
	if (!preload_check(library, &abi))
		return error_set(detail, -ENOEXEC, "the preloaded library " PRELOAD_NEEDS);
	return error_set(
		detail, 0,
		"FFmpeg, inference runtimes, and what each thread waits for, in programs that "
		"'record -- COMMAND' or 'run' starts");
}

static int check_timers(struct error *detail)
{
	return WITH_STACKS ? check_preload(detail) : stack_source_check(detail);
}

static int check_http(struct error *detail)
{
	if (!WITH_HTTP)
		return error_set(
			detail, -ENOSYS,
			"this build left it out: install libmicrohttpd-dev and build again");
	return metrics_http_load(detail) ?: error_set(detail, 0, "--metrics-listen");
}

static int check_curses(struct error *detail)
{
	if (!WITH_CURSES)
		return error_set(detail, -ENOSYS,
				 "this build left it out: install libncurses-dev and build again");
	return error_set(detail, 0, "the screen of top");
}

static int check_bpf(struct error *detail)
{
	return bpf_source_check(detail) ?: error_set(detail, 0, "BPF rings can be made");
}

static int check_uprobes(struct error *detail)
{
	struct error cause;
	int status;

	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		return error_set(detail, -errno, "this kernel lacks CONFIG_UPROBE_EVENTS");
	status = check_bpf(&cause);
	if (status)
		return error_set(detail, status, "the kernel has them, but not eBPF for us: %s",
				 cause.text);
	return error_set(detail, 0,
			 "--probe, and FFmpeg and GStreamer programs that are already running");
}

static int check_tracepoints(const struct bpf_options *wanted, const char *use,
			     struct error *detail)
{
	struct names names = { 0 };
	const struct bpf_settings settings = { .options = wanted, .names = &names, .alone = true };
	struct source *source;
	int status = check_bpf(detail) ?: bpf_source_open(&source, &settings, detail);

	if (status)
		return status;
	source->close(source);
	return error_set(detail, 0, "%s", use);
}

static int check_sched(struct error *detail)
{
	return check_tracepoints(&(struct bpf_options){ .sched = true },
				 "why a stage is slow, with 'record --sched'", detail);
}

static int check_v4l2(struct error *detail)
{
	return check_tracepoints(&(struct bpf_options){ .v4l2 = true },
				 "video devices, with 'record --v4l2'", detail);
}

static int check_fences(struct error *detail)
{
	return check_tracepoints(&(struct bpf_options){ .fences = true },
				 "GPU and accelerator jobs, with 'record --fences'", detail);
}

static int check_kprobes(struct error *detail)
{
	return kernel_source_check_functions(detail) ?:
		       error_set(detail, 0, "a driver's functions, with --probe NAME=kernel:...");
}

static int check_kernel_tracepoints(struct error *detail)
{
	return kernel_source_check_tracepoints(detail) ?:
							 error_set(detail, 0,
								   "a driver's tracepoints, with --probe NAME=tracepoint:...");
}

static int check_module(struct error *detail)
{
	int fd = char_device_open(detail);

	if (fd < 0)
		return fd;
	close(fd);
	return error_set(detail, 0, STAGETRACE_NODE " is open to you");
}

static int check_devices(struct error *detail)
{
	int fd = char_device_open(detail), count;

	if (fd < 0)
		return error_set(detail, fd, "they need the module");
	count = char_device_list_devices(fd, detail->text, sizeof(detail->text));
	close(fd);
	if (!count)
		return error_set(detail, -ENODEV,
				 "no driver has registered one: load yours, or stagetrace_sim.ko");
	return 0;
}

static int check_counter(const char *name, const char *use, struct error *detail)
{
	stagetrace_cycles_t *counter;
	int status = stagetrace_cycles_open(&counter, name);
	const char *origin = NULL;
	uint64_t hz = 0;

	status = status ?: stagetrace_cycles_frequency(counter, &hz, &origin);
	stagetrace_cycles_close(counter);
	if (status)
		return char_device_explain_counter(name, status, detail);
	return error_set(detail, 0, "%s, at %.3f MHz (%s)", use, (double)hz / 1e6, origin);
}

static int check_timebase(struct error *detail)
{
	return check_counter("timebase", "fixed-rate ticks", detail);
}

static int check_task_cycles(struct error *detail)
{
	int status = check_counter("task", "a thread's cycles, and 'record --cycles'", detail);

	if (status != -EACCES)
		return status;
	return check_counter("task:user",
			     "user mode only, since kernel.perf_event_paranoid is over 1", detail);
}

static int check_cpu_cycles(struct error *detail)
{
	return check_counter("cpu0", "each CPU's cycles", detail);
}

static int check_frequency(struct error *detail)
{
	return sample_source_check(SAMPLER_FREQUENCY, detail);
}

static int check_thermal(struct error *detail)
{
	return sample_source_check(SAMPLER_THERMAL, detail);
}

static int check_power(struct error *detail)
{
	return sample_source_check(SAMPLER_POWER, detail);
}

static int check_gpu(struct error *detail)
{
	return sample_source_check(SAMPLER_GPU, detail);
}

/*
 * What to use instead of a feature that is missing. It is suggested only if the check @needs has
 * passed.
 */
struct substitute {
	int (*needs)(struct error *detail); /* NULL for one that always works */
	const char *text;
};

#define MARK_FRAMES                                                               \
	{                                                                         \
		check_library, "mark the program's own stages with libstagetrace" \
	}
#define START_IT "start the program with 'record -- COMMAND', or with 'run' for a later 'record -p'"
#define LAUNCH { check_preload, START_IT }, { check_gstreamer, START_IT }, MARK_FRAMES
#define SAMPLE_LOAD                                                               \
	{                                                                         \
		check_gpu, "'record --sample gpu' gives the load of a GPU or NPU" \
	}
#define SEE_JOBS                                                                       \
	{ check_kprobes, "time a driver's functions with --probe NAME=kernel:..." },   \
		{ check_fences,                                                        \
		  "'record --fences' times the jobs of drivers that use DMA fences" }, \
		SAMPLE_LOAD, MARK_FRAMES
#define SEE_CPU                                                                                  \
	{ check_frequency, "'record --sample cpu,process,frequency' gives CPU time and speed" }, \
	{                                                                                        \
		NULL, "'record --sample cpu,process' gives CPU time"                             \
	}

static const struct check {
	const char *name;
	int (*run)(struct error *detail);
	struct substitute instead[4]; /* the best first */
} checks[] = {
	{ "library", check_library, { { check_uprobes, "time functions with 'record --probe'" } } },
	{ "gstreamer",
	  check_gstreamer,
	  { { check_uprobes, "'record' finds a pipeline through eBPF, a moment after it starts" },
	    MARK_FRAMES } },
	{ "preload",
	  check_preload,
	  { { check_uprobes, "'record' finds FFmpeg through eBPF, a moment after it starts" },
	    MARK_FRAMES } },
	{ "stacks",
	  stack_source_check,
	  { { check_timers, "a program that 'record --stacks' starts is sampled by timers" } } },
	{ "bpf", check_bpf, { LAUNCH } },
	{ "uprobes", check_uprobes, { LAUNCH } },
	{ "sched",
	  check_sched,
	  { { check_preload, "a program that 'record' starts has its waits recorded without it" },
	    SEE_CPU } },
	{ "v4l2",
	  check_v4l2,
	  { { check_gstreamer, "GStreamer's V4L2 elements are timed like any other" },
	    MARK_FRAMES } },
	{ "fences", check_fences, { SAMPLE_LOAD, MARK_FRAMES } },
	{ "kprobes",
	  check_kprobes,
	  { { check_kernel_tracepoints,
	      "time a driver's tracepoints with --probe NAME=tracepoint:..." },
	    SAMPLE_LOAD,
	    MARK_FRAMES } },
	{ "tracepoints", check_kernel_tracepoints, { SAMPLE_LOAD, MARK_FRAMES } },
	{ "module", check_module, { SEE_JOBS } },
	{ "devices", check_devices, { SEE_JOBS } },
	{ "timebase", check_timebase },
	{ "task-cycles", check_task_cycles, { SEE_CPU } },
	{ "cpu-cycles", check_cpu_cycles, { SEE_CPU } },
	{ "frequency", check_frequency },
	{ "thermal",
	  check_thermal,
	  { { check_frequency,
	      "the limits of 'record --sample frequency' fall when the board throttles" } } },
	{ "power", check_power },
	{ "gpu", check_gpu, { { check_fences, "'record --fences' gives the time of each job" } } },
	{ "http",
	  check_http,
	  { { NULL, "write them with --metrics-file, for node_exporter's textfile collector" } } },
	{ "curses", check_curses, { { NULL, "top prints plain lines" } } },
};

struct diagnosis {
	struct utsname system;
	char board[128]; /* empty if the firmware does not say */
	struct {
		bool works;
		struct error detail;
	} results[ARRAY_SIZE(checks)];
};

static void board_read(struct diagnosis *diagnosis)
{
	FILE *file = fopen("/sys/firmware/devicetree/base/model", "re") ?:
			     fopen("/sys/class/dmi/id/product_name", "re");

	if (!file)
		return;
	if (fgets(diagnosis->board, sizeof(diagnosis->board), file))
		diagnosis->board[strcspn(diagnosis->board, "\n")] = '\0';
	fclose(file);
}

static bool check_passed(const struct diagnosis *diagnosis, int (*run)(struct error *detail))
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].run == run)
			return diagnosis->results[i].works;
	return true;
}

/*
 * The substitute to suggest for a check. NULL if the check passed, or if no substitute works here.
 */
static const char *substitute_for(const struct diagnosis *diagnosis, size_t index)
{
	const struct substitute *instead = checks[index].instead;

	for (size_t i = 0; !diagnosis->results[index].works && i < ARRAY_SIZE(checks->instead); i++)
		if (instead[i].text && check_passed(diagnosis, instead[i].needs))
			return instead[i].text;
	return NULL;
}

static void print_text(const struct diagnosis *diagnosis)
{
	struct error line;

	error_set(&line, 0, "stagetrace " VERSION " on %s%sLinux %s, %s, as user %u",
		  diagnosis->board, *diagnosis->board ? ", " : "", diagnosis->system.release,
		  diagnosis->system.machine, geteuid());
	text_print_wrapped(stdout, line.text, 0, 0, REPORT_COLUMNS);
	putchar('\n');
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		const char *instead = substitute_for(diagnosis, i);

		printf("%-*s%-5s", DETAIL_COLUMN - 5, checks[i].name,
		       diagnosis->results[i].works ? "yes" : "no");
		text_print_wrapped(stdout, diagnosis->results[i].detail.text, DETAIL_COLUMN,
				   DETAIL_COLUMN, REPORT_COLUMNS);
		if (!instead)
			continue;
		printf("%*s" INSTEAD, DETAIL_COLUMN, "");
		text_print_wrapped(stdout, instead, DETAIL_COLUMN + strlen(INSTEAD), DETAIL_COLUMN,
				   REPORT_COLUMNS);
	}
}

static void print_json(const struct diagnosis *diagnosis)
{
	fputs("{\n  \"version\": \"" VERSION "\",\n  \"kernel\": ", stdout);
	json_string(stdout, diagnosis->system.release);
	fputs(",\n  \"machine\": ", stdout);
	json_string(stdout, diagnosis->system.machine);
	fputs(",\n  \"board\": ", stdout);
	json_string(stdout, *diagnosis->board ? diagnosis->board : NULL);
	fputs(",\n  \"checks\": [", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		printf("%s\n    { \"name\": \"%s\", \"supported\": %s, \"detail\": ", i ? "," : "",
		       checks[i].name, diagnosis->results[i].works ? "true" : "false");
		json_string(stdout, diagnosis->results[i].detail.text);
		fputs(", \"instead\": ", stdout);
		json_string(stdout, substitute_for(diagnosis, i));
		fputs(" }", stdout);
	}
	fputs("\n  ]\n}\n", stdout);
}

struct settings {
	int format;
};

static const struct option_spec options[] = {
	TEXT_OR_JSON_OPTION(struct settings),
	{ 0 },
};

static const struct command_spec command = {
	.name = "doctor",
	.usage = "[OPTIONS]\n[OPTIONS] PROGRAM [ARGUMENT...]",
	.description =
		"Say what this machine lets you trace. For each thing that it lacks, name the "
		"config option, package or permission behind that, and what to use instead. "
		"With a program, list the stages that would be found in it, without running it.",
	.options = options,
	.runs_command = true,
};

int cli_doctor(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = options_parse(&command, &settings, argc, argv);
	struct diagnosis diagnosis = { 0 };

	if (first < argc)
		return doctor_program(argv + first, settings.format);
	uname(&diagnosis.system);
	board_read(&diagnosis);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		diagnosis.results[i].works = !checks[i].run(&diagnosis.results[i].detail);
	(settings.format ? print_json : print_text)(&diagnosis);
	return cli_flush();
}
