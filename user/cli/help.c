// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include <string.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/cli.h"

#define HELP_INDENT 28
#define HELP_COLUMNS 100

struct paragraph {
	char text[1024];
};

static void describe_others(FILE *out, const char *opening, const char *const *names)
{
	for (size_t i = 0; i < OPTION_RELATIONS && names[i]; i++)
		fprintf(out, "%s --%s%s", i ? " or" : opening, names[i],
			i + 1 < OPTION_RELATIONS && names[i + 1] ? "" : ".");
}

/* An option's help text, followed by its range, its default and its relations to other options. */
static struct paragraph describe(const struct option_spec *spec)
{
	struct paragraph paragraph = { "" };
	FILE *out = fmemopen(paragraph.text, sizeof(paragraph.text) - 1, "w");

	if (!out)
		return paragraph;
	fprintf(out, "%s%s", spec->help, strchr(spec->help, 0)[-1] == '.' ? "" : ".");
	if (spec->maximum)
		fprintf(out, " From %s to %s.", option_quantity(spec, spec->minimum).text,
			option_quantity(spec, spec->maximum).text);
	if (spec->initial)
		fprintf(out, " Default: %s.", spec->initial);
	if (spec->implies.name)
		fprintf(out, " Implies --%s %s, unless that is given.", spec->implies.name,
			spec->implies.value);
	describe_others(out, " Needs", spec->needs);
	describe_others(out, " Not with", spec->excludes);
	fclose(out);
	return paragraph;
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
	text_print_wrapped(stdout, describe(spec).text, HELP_INDENT, HELP_INDENT, HELP_COLUMNS);
}

static int print_text(const struct command_spec *command, const struct option_spec *const *specs)
{
	for (const char *form = command->usage, *end; *form; form = end + !!*end) {
		end = strchrnul(form, '\n');
		printf("%s stagetrace %s %.*s\n", form == command->usage ? "Usage:" : "      ",
		       command->name, (int)(end - form), form);
	}
	putchar('\n');
	text_print_wrapped(stdout, command->description, 0, 0, HELP_COLUMNS);
	puts("\nOptions:");
	for (; *specs; specs++)
		print_option(*specs);
	return cli_flush();
}

/* As roff, with ASCII hyphens and quotes, so that examples can be pasted. */
static void print_roff(const char *before, const char *text, const char *after)
{
	printf("%s\\&", before);
	for (; *text && *text != '\n'; text++) {
		if (*text == '\'')
			fputs("\\(aq", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else
			printf(*text == '-' ? "\\%c" : "%c", *text);
	}
	fputs(after, stdout);
}

static int print_manual(const struct command_spec *command, const struct option_spec *const *specs)
{
	printf(".SS stagetrace %s\n", command->name);
	for (const char *form = command->usage, *end; *form; form = end + !!*end) {
		end = strchrnul(form, '\n');
		printf("\\fBstagetrace %s\\fR", command->name);
		print_roff(" ", form, *end ? "\n.br\n" : "\n");
	}
	print_roff(".PP\n", command->description, "\n");
	for (; *specs; specs++) {
		const struct option_spec *spec = *specs;

		puts(".TP");
		if (spec->letter)
			printf("\\fB\\-%c\\fR, ", spec->letter);
		print_roff("\\fB\\-\\-", spec->name, "\\fR");
		if (spec->value)
			print_roff(" \\fI", spec->value, "\\fR");
		print_roff("\n", describe(spec).text, "\n");
	}
	return cli_flush();
}

/* The entries of the config file's man page. */
static int print_keys(const struct command_spec *command, const struct option_spec *const *specs)
{
	const struct option_spec *tables[] = { command->options, command->more_options };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct option_spec *spec = tables[i]; spec && spec->name; spec++) {
			print_roff(".TP\n\\fB\\(dq", spec->name, "\\(dq\\fR:");
			if (spec->value)
				print_roff(" \\(dq\\fI", spec->value, "\\fR\\(dq");
			else
				fputs(" true or false", stdout);
			print_roff("\n", describe(spec).text, "\n");
			if (i)
				printf("Only for \\fB%s\\fR.\n", command->name);
		}
	}
	return cli_flush();
}

/*
 * Print what bash completion reads: a line for the operands, and then for each option "--NAME
 * -LETTER VALUE CHOICE...". A missing letter or value is printed as "-".
 */
static int print_words(const struct command_spec *command, const struct option_spec *const *specs)
{
	printf("operands - %.*s\n", (int)strcspn(command->usage, "\n"), command->usage);
	for (; *specs; specs++) {
		const struct option_spec *spec = *specs;

		printf("--%s -%.1s %s", spec->name, &spec->letter, spec->value ?: "-");
		for (const char *const *choice = spec->choices; choice && *choice; choice++)
			printf(" %s", *choice);
		putchar('\n');
	}
	return cli_flush();
}

int help_show(const struct command_spec *command, const struct option_spec *const *specs,
	      const char *form)
{
	if (!form)
		return print_text(command, specs);
	if (!strcmp(form, "man"))
		return print_manual(command, specs);
	if (!strcmp(form, "keys"))
		return print_keys(command, specs);
	if (!strcmp(form, "words"))
		return print_words(command, specs);
	return cli_fail(EXIT_USAGE, "--help takes no value: see 'stagetrace %s --help'",
			command->name);
}
