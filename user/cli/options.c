// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"

#define OPTIONS_MAX 64
/* What getopt_long() gives for the long form of a table's first option. */
#define FIRST_LONG 256
#define HELP_INDENT 28
#define HELP_COLUMNS 100

static const struct option_spec help_option = { .name = "help",
						.letter = 'h',
						.help = "Show this help." };

struct parser {
	const struct option_spec *specs[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 3];
	int count;
};

static void parser_add(struct parser *parser, const struct option_spec *spec)
{
	bool valued = spec->type != OPTION_FLAG;
	char *end = strchr(parser->letters, 0);

	assert(parser->count < OPTIONS_MAX);
	parser->longs[parser->count] =
		(struct option){ spec->name, valued, NULL, FIRST_LONG + parser->count };
	parser->specs[parser->count++] = spec;
	end[0] = spec->letter;
	end[1] = spec->letter && valued ? ':' : 0;
}

static const struct option_spec *parser_find(const struct parser *parser, int code)
{
	for (int i = 0; code && i < parser->count; i++)
		if (code == FIRST_LONG + i || code == parser->specs[i]->letter)
			return parser->specs[i];
	return NULL;
}

static void print_option(const struct option_spec *spec)
{
	int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

	column += printf("--%s", spec->name);
	if (spec->value)
		column += printf(" %s", spec->value);
	if (column + 2 > HELP_INDENT)
		column = printf("\n") - 1;
	printf("%*s", HELP_INDENT - column, "");
	text_print_wrapped(stdout, spec->help, HELP_INDENT, HELP_INDENT, HELP_COLUMNS);
}

static int print_help(const struct command_spec *command, const struct parser *parser)
{
	for (const char *form = command->usage, *end; *form; form = end + !!*end) {
		end = strchrnul(form, '\n');
		printf("%s stagetrace %s %.*s\n", form == command->usage ? "Usage:" : "      ",
		       command->name, (int)(end - form), form);
	}
	putchar('\n');
	text_print_wrapped(stdout, command->description, 0, 0, HELP_COLUMNS);
	puts("\nOptions:");
	for (int i = 0; i < parser->count; i++)
		print_option(parser->specs[i]);
	return cli_flush();
}

static int parse_number(const char *text, int64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, 10);
	return end == text || *end ? -EINVAL : -errno;
}

static struct units_text print_quantity(enum option_type type, int64_t value)
{
	struct units_text number;

	if (type != OPTION_NUMBER)
		return type == OPTION_TIME ? units_time(value) : units_size(value);
	snprintf(number.text, sizeof(number.text), "%" PRId64, value);
	return number;
}

static int set_quantity(const struct option_spec *spec, int64_t *field, const char *text,
			struct error *error)
{
	static const struct {
		int (*parse)(const char *text, int64_t *value);
		const char *example;
	} types[] = {
		[OPTION_NUMBER] = { parse_number, "a whole number" },
		[OPTION_TIME] = { units_parse_time, "a time such as 500ms, 2s, 10m or 1h" },
		[OPTION_SIZE] = { units_parse_size, "a size such as 512K, 16M or 1G" },
	};
	int status = types[spec->type].parse(text, field);

	if (status == -EINVAL)
		return error_set(error, status, "give %s", types[spec->type].example);
	if (spec->maximum && (status || *field < spec->minimum || *field > spec->maximum))
		return error_set(error, -ERANGE, "give from %s to %s",
				 print_quantity(spec->type, spec->minimum).text,
				 print_quantity(spec->type, spec->maximum).text);
	if (status)
		return error_set(error, status, "that is too large");
	if (*field < spec->minimum)
		return error_set(error, -ERANGE, "give at least %s",
				 print_quantity(spec->type, spec->minimum).text);
	return 0;
}

static int set_choice(const char *const *choices, int *field, const char *text, struct error *error)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);
		const char *joint = choices[i + 1] ? ", " : " or ";

		if (!strcmp(text, choices[i])) {
			*field = i;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? joint : "", choices[i]);
	}
	return error_set(error, -EINVAL, "choose %s", list);
}

static int option_set(const struct option_spec *spec, void *settings, const char *text,
		      struct error *error)
{
	void *field = (char *)settings + spec->offset;

	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = true;
		return 0;
	case OPTION_TEXT:
		*(const char **)field = text;
		return *text ? 0 : error_set(error, -EINVAL, "give a value that is not empty");
	case OPTION_CHOICE:
		return set_choice(spec->choices, field, text, error);
	case OPTION_NUMBER:
	case OPTION_TIME:
	case OPTION_SIZE:
		return set_quantity(spec, field, text, error);
	default:
		return spec->parse(field, text, error);
	}
}

/* Explain the word at which getopt_long() stopped. */
static int refuse(const struct command_spec *command, const struct parser *parser, const char *word)
{
	const struct option_spec *spec = parser_find(parser, optopt);
	const char letter[] = { '-', (char)optopt, 0 };

	if (spec)
		return cli_fail(EXIT_USAGE, "--%s %s: see 'stagetrace %s --help'", spec->name,
				spec->type == OPTION_FLAG ? "takes no value" : "needs a value",
				command->name);
	return cli_fail(EXIT_USAGE, "unknown option '%s': see 'stagetrace %s --help'",
			optopt ? letter : word, command->name);
}

int options_parse(const struct command_spec *command, void *settings, int argc, char **argv)
{
	struct parser parser = { .letters = "+:" };
	const char *letters = parser.letters + !command->runs_command;
	const struct option_spec *spec;
	struct error error;
	int code;

	for (spec = command->options; spec->name; spec++)
		parser_add(&parser, spec);
	parser_add(&parser, &help_option);

	optind = 0;
	while ((code = getopt_long(argc, argv, letters, parser.longs, NULL)) != -1) {
		spec = parser_find(&parser, code);
		if (!spec)
			exit(refuse(command, &parser, argv[optind - 1]));
		if (spec == &help_option)
			exit(print_help(command, &parser));
		if (option_set(spec, settings, optarg, &error))
			exit(cli_fail(EXIT_USAGE, "--%s '%s': %s", spec->name, optarg, error.text));
	}
	return optind;
}
