/* SPDX-License-Identifier: MIT */
/* A command's options as its --help, and as its section of the man page. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/options.h"

/* @specs ends with NULL. Each gives the exit status. */
int help_print(const struct command_spec *command, const struct option_spec *const *specs);
int help_print_manual(const struct command_spec *command, const struct option_spec *const *specs);

#endif
