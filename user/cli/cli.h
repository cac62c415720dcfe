/* SPDX-License-Identifier: MIT */
/* What the commands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

enum {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

/* Print one line to standard error, with the names in it made harmless. Returns @status. */
int cli_fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each takes the command's name as argv[0], and gives the exit status. */

#endif
