/* SPDX-License-Identifier: MIT */
/* Where a command's results go. An existing file is replaced only with --force. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/atomic_file.h"
#include "base/error.h"

/* Rows for the options of a command whose settings, of @type_, have members with these names. */
#define OUTPUT_OPTIONS(type_)                                      \
	{ .name = "output",                                        \
	  .letter = 'o',                                           \
	  .type = OPTION_TEXT,                                     \
	  .offset = offsetof(type_, output),                       \
	  .value = "FILE",                                         \
	  .help = "Write to FILE, not to standard output." },      \
	{                                                          \
		.name = "force", .offset = offsetof(type_, force), \
		.help = "Replace FILE if it exists."               \
	}

/*
 * An output file that is written under a temporary name, and so appears whole or not at all. A
 * process can have only one open at a time.
 */
struct output {
	FILE *file;
	const char *path;
	struct atomic_file atomic; /* none for standard output, a device or a pipe */
	bool force;
};

/* A @path of NULL or "-" is standard output. */
int output_open(struct output *output, const char *path, bool force, struct error *error);

/* Put the file in its place, unless any write to it failed. Either way it is closed. */
int output_commit(struct output *output, struct error *error);

/* Close it, and leave the path as it was. */
void output_discard(struct output *output);

/*
 * Create the file for a dump. It has no temporary name, since a dump must be readable while it
 * grows. Returns the descriptor of a new file that only its owner can read, or of the device or
 * pipe at @path. It follows no link that another user made.
 */
int output_create(const char *path, bool force, struct error *error);

#endif
