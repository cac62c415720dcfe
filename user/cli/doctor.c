// SPDX-License-Identifier: MIT
/* Each check tries the thing itself: neither a version nor a config file says what we may do. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "formats/json.h"
#include "formats/report/report.h"
#include "model/clock.h"
#include "record/environment.h"
#include "source/bpf/bpf_source.h"
#include "source/module/node.h"

#define DETAIL_COLUMN 20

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

	if (!WITH_GSTREAMER)
		return error_set(detail, -ENOSYS, "this build left it out: build with GSTREAMER=1");
	if (!environment_find_plugin(plugin))
		return error_set(
			detail, -ENOENT,
			"%s is missing: install gstreamer1.0-stagetrace, or run 'make install'",
			plugin);
	return error_set(detail, 0, "pipelines that 'record -- COMMAND' starts");
}

static int check_http(struct error *detail)
{
	if (!WITH_HTTP)
		return error_set(detail, -ENOSYS, "this build left it out: build with HTTP=1");
	return error_set(detail, 0, "--metrics-listen");
}

static int check_curses(struct error *detail)
{
	if (!WITH_CURSES)
		return error_set(
			detail, -ENOSYS,
			"this build left it out, so top prints plain lines: build with CURSES=1");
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
			 "--probe, FFmpeg, and GStreamer programs that are already running");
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

static int check_module(struct error *detail)
{
	int node = node_open(detail);

	if (node < 0)
		return node;
	close(node);
	return error_set(detail, 0, STAGETRACE_NODE " is open to you");
}

static int check_devices(struct error *detail)
{
	int node = node_open(detail), count;

	if (node < 0)
		return error_set(detail, node, "they need the module");
	count = node_list_devices(node, detail->text, sizeof(detail->text));
	close(node);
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
		return node_explain_counter(name, status, detail);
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

static const struct check {
	const char *name;
	int (*run)(struct error *detail);
} checks[] = {
	{ "library", check_library },
	{ "gstreamer", check_gstreamer },
	{ "bpf", check_bpf },
	{ "uprobes", check_uprobes },
	{ "sched", check_sched },
	{ "v4l2", check_v4l2 },
	{ "fences", check_fences },
	{ "module", check_module },
	{ "devices", check_devices },
	{ "timebase", check_timebase },
	{ "task-cycles", check_task_cycles },
	{ "cpu-cycles", check_cpu_cycles },
	{ "http", check_http },
	{ "curses", check_curses },
};

static void print_text(const struct utsname *system)
{
	printf("stagetrace " VERSION " on Linux %s, %s, as user %u\n\n", system->release,
	       system->machine, geteuid());
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct error detail;

		printf("%-*s%-5s", DETAIL_COLUMN - 5, checks[i].name,
		       checks[i].run(&detail) ? "no" : "yes");
		text_print_wrapped(stdout, detail.text, DETAIL_COLUMN, DETAIL_COLUMN,
				   REPORT_COLUMNS);
	}
}

static void print_json(const struct utsname *system)
{
	fputs("{\n  \"version\": \"" VERSION "\",\n  \"kernel\": ", stdout);
	json_string(stdout, system->release);
	fputs(",\n  \"machine\": ", stdout);
	json_string(stdout, system->machine);
	fputs(",\n  \"checks\": [", stdout);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct error detail;

		printf("%s\n    { \"name\": \"%s\", \"supported\": %s, \"detail\": ", i ? "," : "",
		       checks[i].name, checks[i].run(&detail) ? "false" : "true");
		json_string(stdout, detail.text);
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
	.usage = "[OPTIONS]",
	.description = "Say what this machine lets you trace, and name the config option or the "
		       "permission behind each thing that it lacks.",
	.options = options,
};

int cli_doctor(int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = options_parse(&command, &settings, argc, argv);
	struct utsname system;

	if (first < argc)
		return cli_fail(EXIT_USAGE, "doctor takes no operand, but got '%s'", argv[first]);
	uname(&system);
	(settings.format ? print_json : print_text)(&system);
	return cli_flush();
}
