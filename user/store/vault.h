/* SPDX-License-Identifier: MIT */
/*
 * A directory of numbered dumps that stays within a limit, by deleting the oldest. A file is the
 * vault's only if both its name and its first bytes say so. No other is counted or touched.
 */
#ifndef STORE_VAULT_H
#define STORE_VAULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct vault_file {
	char name[48];
	uint64_t number;
	int64_t size;
};

struct vault {
	int fd; /* holds the lock */
	bool flight; /* it has a flight recorder's dumps, and not slices */
	int64_t limit, used;
	int64_t unit; /* in which the file system gives out space */
	uint64_t last_number;
	struct vault_file *files; /* oldest first */
	size_t count, capacity;
};

/* Makes the directory if need be. After a failure too, vault_close() must follow. */
int vault_open(struct vault *vault, const char *path, int64_t limit, bool flight,
	       struct error *error);
void vault_close(struct vault *vault);

/*
 * The descriptor of a new file with room for @size bytes. Readers see it only after
 * vault_publish(), which is called when those bytes are in it. vault_discard() is its undo.
 */
int vault_create(struct vault *vault, size_t size);
int vault_publish(struct vault *vault, size_t size);
void vault_discard(struct vault *vault);

/* Make room for the newest file to grow by @size. -ENOSPC if that alone would pass the limit. */
int vault_reserve(struct vault *vault, size_t size);
void vault_grow(struct vault *vault, size_t size);

#endif
