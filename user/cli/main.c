// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", cli_record, "Trace a command or running processes into a dump." },
	{ "top", cli_top, "Watch the same as a live table." },
	{ "run", cli_run, "Start a command with the hooks in place, to record it later." },
	{ "report", cli_report, "Print the profile of a trace, as text, JSON, CSV or a page." },
	{ "export", cli_export, "Write a trace as a timeline that Perfetto opens." },
	{ "steps", cli_steps, "Print the time of each iteration of a training or inference loop." },
	{ "diff", cli_diff, "Compare two traces, stage by stage." },
	{ "check", cli_check, "Check that a trace is sound and complete." },
	{ "cycles", cli_cycles, "List and read cycle counters, or count a command's cycles." },
	{ "doctor", cli_doctor,
	  "Say what this machine supports, and what it would take to add the rest." },
	{ "probes", cli_probes, "List what --probe can use in a file or a process." },
	{ NULL, NULL, NULL },
};

static void print_usage(FILE *out)
{
	fputs("Usage: stagetrace COMMAND [OPTIONS]\n\n"
	      "Find the stage and the stream that hold up a video or inference pipeline.\n\n"
	      "Commands:\n",
	      out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-8s %s\n", command->name, command->summary);
	fputs("\n'stagetrace COMMAND --help' lists a command's options, and 'stagetrace --version'\n"
	      "gives the version.\n",
	      out);
}

static int run(int argc, char **argv)
{
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[0], command->name))
			return command->run(argc, argv);
	return cli_fail(EXIT_USAGE, "unknown command '%s': see 'stagetrace --help'", argv[0]);
}

int main(int argc, char **argv)
{
	/* Whole lines, so that they do not mix with those of a traced command. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return cli_flush();
	}
	if (!strcmp(argv[1], "--help=words")) {
		for (const struct command *command = commands; command->name; command++)
			printf("%s - -\n", command->name);
		return cli_flush();
	}
	if (!strcmp(argv[1], "--version")) {
		puts("stagetrace " VERSION);
		return cli_flush();
	}
	return run(argc - 1, argv + 1);
}
