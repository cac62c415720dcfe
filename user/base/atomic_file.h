/* SPDX-License-Identifier: MIT */
/* A file that is written under a temporary name, so that readers see it whole or not at all. */
#ifndef BASE_ATOMIC_FILE_H
#define BASE_ATOMIC_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* All zeroes is none. */
struct atomic_file {
	int directory;
	char temporary[PATH_MAX]; /* or empty */
};

/*
 * Each gives a descriptor, which the caller closes, or a negative errno. The first takes a name
 * that nobody else has, beside @path, with mode 0600. The second is for a writer that has
 * @temporary to itself, and so replaces what it left there when it was killed.
 */
int atomic_file_create(struct atomic_file *file, const char *path);
int atomic_file_create_as(struct atomic_file *file, int directory, const char *temporary,
			  mode_t mode);

/* Rename the file to @path. Without @replace, fails with -EEXIST if @path exists. */
int atomic_file_publish(struct atomic_file *file, const char *path, bool replace);

/* Delete it, unless it has been published. */
void atomic_file_discard(struct atomic_file *file);

#endif
