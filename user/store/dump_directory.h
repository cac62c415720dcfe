/* SPDX-License-Identifier: MIT */
/*
 * A directory of numbered dumps that stays within a limit, by deleting the oldest. A file is one of
 * them only if both its name and its first bytes say so. No other is counted or touched.
 */
#ifndef STORE_DUMP_DIRECTORY_H
#define STORE_DUMP_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/atomic_file.h"
#include "base/error.h"

struct dump_file {
	char name[48];
	uint64_t number;
	int64_t size;
};

struct dump_directory {
	int fd; /* holds the lock */
	bool flight; /* it has a flight recorder's dumps, and not slices */
	int64_t limit, used;
	int64_t unit; /* in which the file system gives out space */
	uint64_t last_number;
	struct atomic_file partial; /* the file that is being made */
	struct dump_file *files; /* oldest first */
	size_t count, capacity;
};

/* Makes the directory if need be. After a failure too, dump_directory_close() must follow. */
int dump_directory_open(struct dump_directory *directory, const char *path, int64_t limit,
			bool flight, struct error *error);
void dump_directory_close(struct dump_directory *directory);

/*
 * The descriptor of a new file with room for @size bytes. Readers see it only after
 * dump_directory_publish(), which is called when those bytes are in it. dump_directory_discard() is
 * its undo.
 */
int dump_directory_create(struct dump_directory *directory, size_t size);
int dump_directory_publish(struct dump_directory *directory, size_t size);
void dump_directory_discard(struct dump_directory *directory);

/* Make room for the newest file to grow by @size. -ENOSPC if that alone would pass the limit. */
int dump_directory_reserve(struct dump_directory *directory, size_t size);
void dump_directory_grow(struct dump_directory *directory, size_t size);

#endif
