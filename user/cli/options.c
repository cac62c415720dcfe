// SPDX-License-Identifier: MIT
/*
 * Values are gathered as text: from the command line, then for the options that it left out from
 * the config file, then from what those imply, and last from the defaults.
 */
#include "cli/options.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/nearest.h"
#include "base/util.h"
#include "cli/cli.h"
#include "cli/config.h"
#include "cli/help.h"
#include "formats/json.h"

#define OPTIONS_MAX 64
#define CONFIG_MAX_ITEMS 1024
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

enum origin {
	FROM_NOWHERE,
	FROM_DEFAULT,
	FROM_CONFIG,
	FROM_COMMAND_LINE,
};

struct entry {
	enum origin origin;
	bool in_config;
	char **texts; /* several only for OPTION_CUSTOM */
	size_t count, capacity;
};

/* The settings point into the texts, so there is one for the life of the process. */
static struct parser {
	const struct command_spec *command;
	void *settings;
	const struct option_spec *specs[OPTIONS_MAX + 1];
	struct entry entries[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 3];
	int count, own_count; /* the command's own options come first */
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

static int index_of_name(const char *name)
{
	for (int i = 0; i < parser.own_count; i++)
		if (!strcmp(name, parser.specs[i]->name))
			return i;
	return -1;
}

static struct nearest nearest_name(const char *name, int count)
{
	struct nearest nearest = { .wanted = name };

	for (int i = 0; i < count; i++)
		nearest_offer(&nearest, parser.specs[i]->name);
	return nearest;
}

/* Check a value and put it in force. With @join, it lengthens the list that the option has. */
static int entry_take(int index, enum origin origin, const char *text, bool join,
		      struct error *error)
{
	const struct option_spec *spec = parser.specs[index];
	struct entry *entry = &parser.entries[index];
	char *copy;

	if (array_reserve(entry->texts, entry->capacity, entry->count + 1) ||
	    asprintf(&copy, "%s%s%s", join ? entry->texts[0] : "", join ? "," : "", text) < 0)
		return error_no_memory(error);
	if (entry->count && spec->type != OPTION_CUSTOM)
		free(entry->texts[--entry->count]);
	entry->texts[entry->count++] = copy;
	entry->origin = origin;
	return option_set(spec, parser.settings, copy, error);
}

static void entry_take_or_exit(int index, enum origin origin, const char *text)
{
	struct error error;

	if (entry_take(index, origin, text, false, &error))
		exit(cli_fail(EXIT_USAGE, "--%s '%.300s': %s", parser.specs[index]->name, text,
			      error.text));
}

/* Whether the user asked for it. A flag that is off does not count. */
static bool is_given(int index)
{
	const struct entry *entry = index < 0 ? NULL : &parser.entries[index];

	return entry && entry->origin > FROM_DEFAULT &&
	       (parser.specs[index]->type != OPTION_FLAG || option_truth(entry->texts[0]));
}

static int take_key(void *context, const char *key, const char *value, unsigned int item,
		    struct error *error)
{
	char name[NEAREST_LENGTH];
	struct entry *entry;
	struct error cause;
	int index;

	snprintf(name, sizeof(name), "%s", key + strspn(key, "-"));
	for (char *joint = name; (joint = strchr(joint, '_'));)
		*joint = '-';
	index = index_of_name(name);
	if (index < 0)
		return error_set(error, -EINVAL, "unknown key '%.80s'; the nearest is '%s'", key,
				 nearest_name(name, parser.own_count).best[0].name);
	entry = &parser.entries[index];
	if (entry->in_config && !item)
		return error_set(error, -EINVAL, "%s is given twice; keep one", name);
	entry->in_config = true;
	if (!value || entry->origin == FROM_COMMAND_LINE)
		return 0;
	if (item >= CONFIG_MAX_ITEMS)
		return error_set(error, -E2BIG, "%s has more than %d values", name,
				 CONFIG_MAX_ITEMS);
	if (entry_take(index, FROM_CONFIG, value,
		       entry->count && parser.specs[index]->type != OPTION_CUSTOM, &cause))
		return error_set(error, -EINVAL, "%s '%.120s': %s", name, value, cause.text);
	return 0;
}

static void take_defaults(void)
{
	for (int i = 0; i < parser.own_count; i++) {
		const struct option_spec *spec = parser.specs[i];
		int implied = spec->implies.name ? index_of_name(spec->implies.name) : -1;

		if (is_given(i) && implied >= 0 && !parser.entries[implied].origin)
			entry_take_or_exit(implied, FROM_DEFAULT, spec->implies.value);
	}
	for (int i = 0; i < parser.own_count; i++)
		if (parser.specs[i]->initial && !parser.entries[i].origin)
			entry_take_or_exit(i, FROM_DEFAULT, parser.specs[i]->initial);
}

static const char *first_given(const char *const *names)
{
	for (size_t i = 0; i < OPTION_RELATIONS && names[i]; i++)
		if (is_given(index_of_name(names[i])))
			return names[i];
	return NULL;
}

static bool lacks_need(const struct option_spec *spec)
{
	return spec->needs[0] && !first_given(spec->needs);
}

static void check_relations(const struct option_spec *spec)
{
	const char *rival = first_given(spec->excludes);

	if (rival)
		exit(cli_fail(EXIT_USAGE, "give either --%s or --%s, not both", spec->name, rival));
	if (lacks_need(spec))
		exit(cli_fail(EXIT_USAGE, "--%s needs --%s%s%s", spec->name, spec->needs[0],
			      spec->needs[1] ? " or --" : "", spec->needs[1] ?: ""));
}

static void print_entry(FILE *out, const struct option_spec *spec, const struct entry *entry)
{
	if (spec->type == OPTION_FLAG) {
		fputs(entry->count && option_truth(entry->texts[0]) ? "true" : "false", out);
	} else if (spec->type != OPTION_CUSTOM) {
		json_string(out, entry->texts[0]);
	} else {
		for (size_t i = 0; i < entry->count; i++) {
			fputs(i ? ", " : "[", out);
			json_string(out, entry->texts[i]);
		}
		fputc(']', out);
	}
}

static void print_entries(FILE *out, const char *indent)
{
	const char *joint = "";

	fputc('{', out);
	for (int i = 0; i < parser.own_count; i++) {
		if (!parser.entries[i].origin || lacks_need(parser.specs[i]))
			continue;
		fprintf(out, "%s%s\"%s\": ", joint, indent, parser.specs[i]->name);
		print_entry(out, parser.specs[i], &parser.entries[i]);
		joint = ",";
	}
	fputs(*indent ? "\n}\n" : "}", out);
}

static void publish(char **effective)
{
	size_t size;
	FILE *out;

	if (parser.print) {
		print_entries(stdout, "\n  ");
		exit(cli_flush());
	}
	out = open_memstream(effective, &size);
	if (out)
		print_entries(out, "");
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
	return cli_fail(
		EXIT_USAGE, "unknown option '%s': see 'stagetrace %s --help'; the nearest is --%s",
		word, command,
		nearest_name(strndupa(word + 2, MIN(strcspn(word + 2, "="), NEAREST_LENGTH)),
			     parser.count)
			.best[0]
			.name);
}

static void take_command_line(int argc, char **argv)
{
	const char *letters = parser.letters + !parser.command->runs_command;
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, letters, parser.longs, NULL)) != -1) {
		int index = index_of_code(code);

		if (index < 0)
			exit(refuse(argv[optind - 1]));
		if (parser.specs[index] == &help_option)
			exit((optarg && !strcmp(optarg, "man") ? help_print_manual : help_print)(
				parser.command, parser.specs));
		if (parser.specs[index] == &config_option && parser.config)
			exit(cli_fail(EXIT_USAGE, "--config is given twice; keep one"));
		if (parser.specs[index] == &config_option)
			parser.config = optarg;
		else if (parser.specs[index] == &print_option)
			parser.print = true;
		else
			entry_take_or_exit(index, FROM_COMMAND_LINE, optarg ?: "on");
	}
}

int options_parse(const struct command_spec *command, void *settings, int argc, char **argv)
{
	const struct option_spec *spec;
	struct error error;

	assert(!parser.command);
	parser.command = command;
	parser.settings = settings;
	for (spec = command->options; spec->name; spec++)
		spec_add(spec);
	for (spec = command->more_options; spec && spec->name; spec++)
		spec_add(spec);
	parser.own_count = parser.count;
	if (command->effective) {
		spec_add(&config_option);
		spec_add(&print_option);
	}
	spec_add(&help_option);

	take_command_line(argc, argv);
	if (parser.config && config_read(parser.config, take_key, NULL, &error))
		exit(cli_fail(EXIT_USAGE, "%s", error.text));
	take_defaults();
	for (int i = 0; i < parser.own_count; i++)
		if (is_given(i))
			check_relations(parser.specs[i]);
	if (command->effective)
		publish(command->effective);
	return optind;
}
