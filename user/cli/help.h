/* SPDX-License-Identifier: MIT */
/* Prints a command's options: as --help, as a part of a man page, or for bash completion. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/option.h"

/* @specs ends with NULL. @form is the value of --help, or NULL. Gives the exit status. */
int help_show(const struct command_spec *command, const struct option_spec *const *specs,
	      const char *form);

#endif
