/* SPDX-License-Identifier: MIT */
/* The commands' entry points, their exit statuses, and how they print errors. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

enum {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

#define CLI_PREFIX "stagetrace: "

/*
 * The row for --format in a table of options. The command's settings, of @type_, have a member
 * "format", which receives the index of the user's choice in @names.
 */
#define FORMAT_OPTION(type_, names, help_)                                                  \
	{                                                                                   \
		.name = "format", .type = OPTION_CHOICE, .offset = offsetof(type_, format), \
		.choices = (names), .value = "FORMAT", .help = (help_)                      \
	}

/* FORMAT_OPTION() for a choice of text or JSON. The member "format" is non-zero for JSON. */
#define TEXT_OR_JSON_OPTION(type) \
	FORMAT_OPTION(type, cli_text_or_json, "text (the default) or json.")
extern const char *const cli_text_or_json[];

/*
 * Print one line to standard error. Control characters in it are escaped, and secrets such as a
 * URL's password are removed. Returns @status.
 */
int cli_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Print a line as cli_fail() does, when nothing has failed. */
#define cli_note(...) ((void)cli_fail(EXIT_DONE, __VA_ARGS__))

/* Flush standard output. Returns the exit status, which is a failure if any write failed. */
int cli_flush(void);

/* Each takes the command's name as argv[0], and gives the exit status. */
int cli_record(int argc, char **argv);
int cli_run(int argc, char **argv);
int cli_top(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_export(int argc, char **argv);
int cli_steps(int argc, char **argv);
int cli_diff(int argc, char **argv);
int cli_check(int argc, char **argv);
int cli_probes(int argc, char **argv);
int cli_cycles(int argc, char **argv);
int cli_doctor(int argc, char **argv);

#endif
