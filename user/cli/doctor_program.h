/* SPDX-License-Identifier: MIT */
#ifndef CLI_DOCTOR_PROGRAM_H
#define CLI_DOCTOR_PROGRAM_H

#include <stdbool.h>

/* `doctor PROGRAM`: print the stages that would be found in the command @argv. Gives the status. */
int doctor_program(char *const *argv, bool as_json);

#endif
