/* SPDX-License-Identifier: MIT */
/* A command's options as its --help, and in the forms that the man pages and bash are fed. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/option.h"

/* @specs ends with NULL. @form is the value of --help, or NULL. Gives the exit status. */
int help_show(const struct command_spec *command, const struct option_spec *const *specs,
	      const char *form);

#endif
