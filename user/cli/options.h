/* SPDX-License-Identifier: MIT */
/* Reading a command's options from its command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/option.h"

/*
 * Fill @settings, and give the index in @argv of the first operand; the others follow it.
 * Exits after --help, and with EXIT_USAGE and a message after a mistake.
 */
int options_parse(const struct command_spec *command, void *settings, int argc, char **argv);

#endif
