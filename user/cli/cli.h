/* SPDX-License-Identifier: MIT */
/* What the commands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

enum {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

#define CLI_PREFIX "stagetrace: "

/* The entry of --format, for settings of @type_ whose member "format" is an index into @names. */
#define FORMAT_OPTION(type_, names, help_)                                                  \
	{                                                                                   \
		.name = "format", .type = OPTION_CHOICE, .offset = offsetof(type_, format), \
		.choices = (names), .value = "FORMAT", .help = (help_)                      \
	}

/* The same where there are two, so that the member says whether it is JSON. */
#define TEXT_OR_JSON_OPTION(type) \
	FORMAT_OPTION(type, cli_text_or_json, "text (the default) or json.")
extern const char *const cli_text_or_json[];

/* Print one line to standard error, with the names in it made harmless. Returns @status. */
int cli_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, for a line that is no failure. */
#define cli_note(...) ((void)cli_fail(EXIT_DONE, __VA_ARGS__))

/* The exit status after printing to standard output: a failure if that could not be written. */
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
