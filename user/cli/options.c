// SPDX-License-Identifier: MIT
/* Parses a command line with getopt_long(), and handles --help, --config and --print-config. */
#include "cli/options.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memstream.h"
#include "base/nearest.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/help.h"
#include "cli/option_values.h"

/* What getopt_long() gives for the long form of a table's first option. */
#define FIRST_LONG 256

static const struct option_spec help_option = { .name = "help",
						.letter = 'h',
						.help = "Show this help." };
static const struct option_spec config_option = {
	.name = "config",
	.type = OPTION_TEXT,
	.value = "FILE",
	.help = "Take options from a JSON object, whose keys are their names. The command line wins."
};
static const struct option_spec print_option = {
	.name = "print-config",
	.help = "Check the options, print those in force as a config file, and exit."
};

/* This is static, because the command's settings point into @values until the process exits. */
static struct parser {
	const struct command_spec *command;
	struct option_values values;
	/* The command's own options, as in @values, followed by --help and the like. */
	const struct option_spec *specs[OPTIONS_MAX + 1];
	struct option longs[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 3];
	int count;
	const char *config;
	bool print;
} parser = { .letters = "+:" };

static void spec_add(const struct option_spec *spec)
{
	bool valued = spec->type != OPTION_FLAG;
	bool switchable =
		spec == &help_option || (parser.command->effective && spec != &print_option);
	char *end = strchr(parser.letters, 0);

	assert(parser.count < OPTIONS_MAX);
	parser.longs[parser.count] = (struct option){ spec->name,
						      valued	 ? required_argument :
						      switchable ? optional_argument :
								   no_argument,
						      NULL, FIRST_LONG + parser.count };
	parser.specs[parser.count++] = spec;
	end[0] = spec->letter;
	end[1] = spec->letter && valued ? ':' : 0;
}

static int index_of_code(int code)
{
	for (int i = 0; code && i < parser.count; i++)
		if (code == FIRST_LONG + i || code == parser.specs[i]->letter)
			return i;
	return -1;
}

/* @word is what follows the dashes, and may go on with "=VALUE". */
static struct nearest nearest_name(const char *word)
{
	char name[NEAREST_LENGTH + 1];
	struct nearest nearest = { .wanted = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (int i = 0; i < parser.count; i++)
		nearest_offer(&nearest, parser.specs[i]->name);
	nearest.wanted = NULL;
	return nearest;
}

static void publish(char **effective)
{
	size_t size;
	FILE *out;

	if (parser.print) {
		option_values_print(&parser.values, stdout, false);
		exit(cli_flush());
	}
	out = memstream_open(effective, &size);
	if (out)
		option_values_print(&parser.values, out, true);
	if (!out || fclose(out))
		exit(cli_fail(EXIT_FAILED, "out of memory"));
}

/* Explain the word at which getopt_long() stopped. */
static int refuse(const char *word)
{
	const char *command = parser.command->name;
	const char letter[] = { '-', (char)optopt, 0 };
	int index = index_of_code(optopt);

	if (index >= 0)
		return cli_fail(EXIT_USAGE, "--%s %s: see 'stagetrace %s --help'",
				parser.specs[index]->name,
				parser.specs[index]->type == OPTION_FLAG ? "takes no value" :
									   "needs a value",
				command);
	if (optopt)
		return cli_fail(EXIT_USAGE, "unknown option '%s': see 'stagetrace %s --help'",
				letter, command);
	return cli_fail(EXIT_USAGE,
			"unknown option '%.*s': see 'stagetrace %s --help'; the nearest is --%s",
			(int)strcspn(word, "="), word, command,
			nearest_name(word + 2).best[0].name);
}

/*
 * Running out of memory must not give EXIT_USAGE, because the service is not restarted after that
 * status.
 */
static void exit_on_failure(int status, const struct error *error)
{
	if (status)
		exit(cli_fail(status == -ENOMEM ? EXIT_FAILED : EXIT_USAGE, "%s", error->text));
}

static void take_command_line(int argc, char **argv)
{
	const char *letters = parser.letters + !parser.command->runs_command;
	struct error error;
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, letters, parser.longs, NULL)) != -1) {
		int index = index_of_code(code);

		if (index < 0)
			exit(refuse(argv[optind - 1]));
		if (parser.specs[index] == &help_option)
			exit(help_show(parser.command, parser.specs, optarg));
		if (parser.specs[index] == &config_option && parser.config)
			exit(cli_fail(EXIT_USAGE, "--config is given twice; keep one"));
		if (parser.specs[index] == &config_option)
			parser.config = optarg;
		else if (parser.specs[index] == &print_option)
			parser.print = true;
		else
			exit_on_failure(
				option_values_take(&parser.values, index, optarg ?: "on", &error),
				&error);
	}
}

int options_parse(const struct command_spec *command, void *settings, int argc, char **argv)
{
	struct error error;

	assert(!parser.command);
	parser.command = command;
	parser.values.settings = settings;
	option_values_add(&parser.values, command->options);
	option_values_add(&parser.values, command->more_options);
	for (int i = 0; i < parser.values.count; i++)
		spec_add(parser.values.entries[i].spec);
	if (command->effective) {
		spec_add(&config_option);
		spec_add(&print_option);
	}
	spec_add(&help_option);

	take_command_line(argc, argv);
	if (parser.config)
		exit_on_failure(option_values_read(&parser.values, parser.config, &error), &error);
	exit_on_failure(option_values_settle(&parser.values, &error), &error);
	if (command->effective)
		publish(command->effective);
	return optind;
}
