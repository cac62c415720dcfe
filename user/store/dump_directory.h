/* SPDX-License-Identifier: MIT */
/*
 * A directory of numbered dumps that stays within a limit, and within its disk, by deleting the
 * oldest. A file is one of them only if both its name and its first bytes say so. No other is
 * counted or touched.
 *
 * Each user's dumps are a series, which one thread writes. To make room, a series deletes only its
 * own files or those of a larger series. So no user can push another below an equal share.
 */
#ifndef STORE_DUMP_DIRECTORY_H
#define STORE_DUMP_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct dump_directory;
struct dump_series;

/* Makes the directory if need be. With @flight it has a flight recorder's dumps, and not slices. */
int dump_directory_open(struct dump_directory **directory, const char *path, int64_t limit,
			bool flight, struct error *error);

/* Also frees the directory's series. @directory may be NULL. */
void dump_directory_close(struct dump_directory *directory);

/* The series of @user, which is "" for the recorder's own dumps. NULL when out of memory. */
struct dump_series *dump_directory_series(struct dump_directory *directory, const char *user);

/*
 * The descriptor of a new file with room for @size bytes. Readers see it only after
 * dump_series_publish(), which is called when those bytes are in it. dump_series_finish() must
 * follow in any case, after which the file may be deleted to make room.
 */
int dump_series_create(struct dump_series *series, size_t size);
int dump_series_publish(struct dump_series *series);
void dump_series_finish(struct dump_series *series);

/* Make room for the file to grow by @size. -ENOSPC if that alone would pass the series' share. */
int dump_series_reserve(struct dump_series *series, size_t size);

/* The file has grown by @size. The rest of what was reserved is free again. */
void dump_series_grow(struct dump_series *series, size_t size);

/*
 * The disk is full: delete an old file. Returns false if there is none, or if a recent deletion
 * freed no space.
 */
bool dump_series_free_disk(struct dump_series *series);

/*
 * The bytes that the series can count on: its share of the limit, or of the disk if that is less.
 */
int64_t dump_series_capacity(struct dump_series *series);

#endif
