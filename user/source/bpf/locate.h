/* SPDX-License-Identifier: MIT */
/* Finding a program or library by the name that a user gives it, before anything has loaded it. */
#ifndef SOURCE_BPF_LOCATE_H
#define SOURCE_BPF_LOCATE_H

#include <stdbool.h>

/* Whether @path is the file @name: "libfoo" and "libfoo.so" both fit "/lib/libfoo.so.1". */
bool locate_fits(const char *name, const char *path);

/* A descriptor of what execvp() would run, or a negative errno. */
int locate_program(const char *name);

/* Likewise for the library that the dynamic linker would give @command, which may be NULL. */
int locate_library(const char *name, const char *command);

/* A path, or else a library, a file in this directory or a program. */
int locate_file(const char *name, const char *command);

#endif
