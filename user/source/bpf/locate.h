/* SPDX-License-Identifier: MIT */
/* Finding a program or library by the name that a user gives it, before anything has loaded it. */
#ifndef SOURCE_BPF_LOCATE_H
#define SOURCE_BPF_LOCATE_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether @path is the file @name: "libfoo" and "libfoo.so" both fit "/lib/libfoo.so.1". */
bool locate_fits(const char *name, const char *path);

/* A descriptor of what execvp() would run, or a negative errno. */
int locate_program(const char *name);

/* Likewise for the library that the dynamic linker would give @command, which may be NULL. */
int locate_library(const char *name, const char *command);

/*
 * Open @name as a path if it has a slash. Otherwise try it as a library, as a file in the current
 * directory, and as a program.
 */
int locate_file(const char *name, const char *command);

/* The same, but a path is first tried as process @pid sees it, unless that is zero. */
int locate_for_process(const char *name, pid_t pid, const char *command);

#endif
