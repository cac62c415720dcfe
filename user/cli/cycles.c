// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/counters.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/output.h"
#include "formats/json.h"
#include "model/clock.h"
#include "record/command.h"

#define MAX_OPTIONS 16

struct settings {
	int format;
	int64_t duration;
	struct counters counters;
	const char *output;
	bool force;
};

static int counters_parse(void *field, const char *text, struct error *error)
{
	for (size_t length;; text += length + 1) {
		length = strcspn(text, ",");
		if (!length)
			return error_set(error, -EINVAL,
					 "give names from 'stagetrace cycles list'");
		if (counters_add(field, text, length))
			return error_no_memory(error);
		if (!text[length])
			return 0;
	}
}

#define COMMON_OPTIONS TEXT_OR_JSON_OPTION(struct settings), OUTPUT_OPTIONS(struct settings)

static const struct option_spec list_options[] = { COMMON_OPTIONS, { 0 } };

static const struct option_spec read_options[] = {
	{ .name = "duration",
	  .type = OPTION_TIME,
	  .offset = offsetof(struct settings, duration),
	  .value = "T",
	  .help = "How long to count.",
	  .initial = "100ms",
	  .maximum = EVENT_TIME_LIMIT },
	COMMON_OPTIONS,
	{ 0 },
};

static const struct option_spec measure_options[] = {
	{ .name = "counter",
	  .letter = 'c',
	  .type = OPTION_CUSTOM,
	  .offset = offsetof(struct settings, counters),
	  .value = "NAME[,NAME...]",
	  .help = "What to count. Default: the timebase and the command's CPU cycles.",
	  .parse = counters_parse },
	COMMON_OPTIONS,
	{ 0 },
};

static void print_json(FILE *out, const struct counters *counters, int64_t elapsed)
{
	fputs("{\n", out);
	if (elapsed >= 0)
		fprintf(out, "  \"duration\": %.13g,\n", (double)elapsed / NS_PER_MS);
	fputs("  \"counters\": [", out);
	for (size_t i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->items[i];

		fprintf(out, "%s\n    { \"name\": ", i ? "," : "");
		json_string(out, counter->name);
		fprintf(out, ", \"kind\": \"%s\", \"frequency\": ", counter_kind(counter));
		fprintf(out, counter->origin ? "%" PRIu64 : "null", counter->hz);
		fputs(", \"frequency_origin\": ", out);
		json_string(out, counter->origin);
		if (elapsed >= 0)
			fprintf(out,
				counter->status ? ", \"cycles\": null" : ", \"cycles\": %" PRIu64,
				counter->cycles);
		fputs(" }", out);
	}
	fputs("\n  ]\n}\n", out);
}

static void print_text(FILE *out, const struct counters *counters, int64_t elapsed)
{
	int width = strlen("Counter");

	for (size_t i = 0; i < counters->count; i++)
		width = MAX(width, text_width(counters->items[i].name));
	fprintf(out, "%-*s  %-8s", width, "Counter", "Kind");
	if (elapsed >= 0)
		fprintf(out, "  %19s", "Cycles");
	fprintf(out, "  %14s\n", "Frequency");
	for (size_t i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->items[i];

		text_print(out, counter->name);
		fprintf(out, "%*s  %-8s", width - text_width(counter->name), "",
			counter_kind(counter));
		if (elapsed >= 0)
			fprintf(out, "  %19s",
				counter->status ? "-" : units_count(counter->cycles).text);
		if (counter->origin)
			fprintf(out, "  %10.3f MHz (%s)\n", (double)counter->hz / 1e6,
				counter->origin);
		else
			fprintf(out, "  %14s\n", "-");
	}
	if (elapsed >= 0)
		fprintf(out, "\nCounted for %s.\n", units_time((double)elapsed).text);
}

/* Say what is wrong with each counter that failed since the last call. Gives whether any did. */
static bool failures_tell(struct counters *counters)
{
	struct error error;
	bool failed = false;

	for (size_t i = 0; i < counters->count; i++) {
		if (counter_take_error(&counters->items[i], &error)) {
			cli_note("%s", error.text);
			failed = true;
		}
	}
	return failed;
}

/* Each action gives an exit status, and sets *@elapsed if it has counted. */
static int list_run(struct settings *settings, char **operands, int64_t *elapsed)
{
	struct error error;

	if (*operands)
		return cli_fail(EXIT_USAGE, "'cycles list' takes no operand, but got '%s'",
				*operands);
	if (counters_discover(&settings->counters, &error))
		cli_note("%s", error.text);
	*elapsed = -1;
	return EXIT_DONE;
}

static int read_run(struct settings *settings, char **operands, int64_t *elapsed)
{
	struct timespec wait = { settings->duration / NS_PER_S, settings->duration % NS_PER_S };
	struct counters *counters = &settings->counters;
	struct error error;
	int64_t began;

	for (char **name = *operands ? operands : (char *[]){ "timebase", NULL }; *name; name++)
		if (counters_parse(counters, *name, &error))
			return cli_fail(EXIT_USAGE, "'%s': %s", *name, error.text);
	counters_open(counters, false);
	if (failures_tell(counters))
		return EXIT_FAILED;
	began = clock_now();
	counters_start(counters);
	nanosleep(&wait, NULL);
	counters_stop(counters);
	*elapsed = clock_now() - began;
	return failures_tell(counters) ? EXIT_FAILED : EXIT_DONE;
}

/*
 * Run a command, and return its status as a shell would, or a negative errno. We block Ctrl-C, so
 * that it ends only the command and we can still print the counts.
 */
static int child_run(char **argv)
{
	posix_spawnattr_t attributes;
	sigset_t interrupts, before;
	int status;
	pid_t pid;

	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGQUIT);
	sigprocmask(SIG_BLOCK, &interrupts, &before);
	signal(SIGCHLD, SIG_DFL);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &before);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	status = posix_spawnp(&pid, argv[0], NULL, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	if (status)
		return -status;
	if (waitpid(pid, &status, 0) < 0)
		return -errno;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int measure_run(struct settings *settings, char **operands, int64_t *elapsed)
{
	struct counters *counters = &settings->counters;
	bool chosen = counters->count;
	struct error error;
	int64_t began;
	int status;

	if (!*operands)
		return cli_fail(EXIT_USAGE, "nothing to measure: give '-- COMMAND'");
	if (command_check(*operands, &error) ||
	    (!chosen && counters_add_defaults(counters, &error)))
		return cli_fail(EXIT_FAILED, "%s", error.text);
	counters_open(counters, true);
	/*
	 * Run the command even if a default counter failed, but not if the user named that counter.
	 */
	if (failures_tell(counters) && chosen)
		return EXIT_FAILED;

	began = clock_now();
	counters_start(counters);
	status = child_run(operands);
	counters_stop(counters);
	if (status < 0)
		return cli_fail(EXIT_FAILED, "cannot run '%s': %s", *operands, strerror(-status));
	*elapsed = clock_now() - began;
	return failures_tell(counters) && !status ? EXIT_FAILED : status;
}

static const struct action {
	struct command_spec command;
	int (*run)(struct settings *settings, char **operands, int64_t *elapsed);
} actions[] = {
	{ { .name = "cycles list",
	    .usage = "[OPTIONS]",
	    .description = "List the cycle counters that you can use here.",
	    .options = list_options },
	  list_run },
	{ { .name = "cycles read",
	    .usage = "[OPTIONS] [COUNTER...]",
	    .description =
		    "Reset and enable each counter, wait, and read it. The default is the timebase.",
	    .options = read_options },
	  read_run },
	{ { .name = "cycles measure",
	    .usage = "[OPTIONS] -- COMMAND...",
	    .description =
		    "Count while a command runs, and pass on its exit status. Here 'task' means "
		    "the command, with all of its threads and children.",
	    .options = measure_options,
	    .runs_command = true },
	  measure_run },
};

#define NOTHING_TO_PRINT INT64_MIN

static const char *action_name(const struct action *action)
{
	return strchr(action->command.name, ' ') + 1;
}

static int action_run(const struct action *action, int argc, char **argv)
{
	struct settings settings = { 0 };
	int first = options_parse(&action->command, &settings, argc, argv), status;
	int64_t elapsed = NOTHING_TO_PRINT;
	struct output output;
	struct error error;

	if (output_open(&output, settings.output, settings.force, &error)) {
		counters_release(&settings.counters);
		return cli_fail(EXIT_FAILED, "%s", error.text);
	}
	status = action->run(&settings, argv + first, &elapsed);
	if (elapsed == NOTHING_TO_PRINT) {
		output_discard(&output);
	} else {
		(settings.format ? print_json : print_text)(output.file, &settings.counters,
							    elapsed);
		if (output_commit(&output, &error))
			status = cli_fail(status ?: EXIT_FAILED, "%s", error.text);
	}
	counters_release(&settings.counters);
	return status;
}

static int actions_help(const char *form)
{
	int status = EXIT_DONE;

	for (size_t i = 0; i < ARRAY_SIZE(actions) && !status; i++) {
		const struct option_spec *specs[MAX_OPTIONS + 1] = { 0 };

		if (form && !strcmp(form, "words")) {
			printf("%s - -\n", action_name(&actions[i]));
			continue;
		}
		for (size_t j = 0; actions[i].command.options[j].name; j++)
			specs[j] = &actions[i].command.options[j];
		if (i && !form)
			putchar('\n');
		status = help_show(&actions[i].command, specs, form);
	}
	return status ?: cli_flush();
}

int cli_cycles(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(word, action_name(&actions[i])))
			return action_run(&actions[i], argc - 1, argv + 1);
	if (!strcmp(word, "--help") || !strcmp(word, "-h"))
		return actions_help(NULL);
	if (!strncmp(word, "--help=", strlen("--help=")))
		return actions_help(word + strlen("--help="));
	return cli_fail(EXIT_USAGE,
			"give 'list', 'read' or 'measure' first: see 'stagetrace cycles --help'");
}
