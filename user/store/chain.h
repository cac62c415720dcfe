/* SPDX-License-Identifier: MIT */
/*
 * Dumps that follow one another, read as one: the slices in a directory, which may be in use. A gap
 * takes the place of what lies between two of them, or was deleted before its turn.
 */
#ifndef STORE_CHAIN_H
#define STORE_CHAIN_H

#include "base/input_file.h"
#include "model/trace.h"

#define CHAIN_MAX_USERS 256

/* Those who have dumps in a directory, in order. The recorder's own have an empty name. */
struct chain_users {
	char names[CHAIN_MAX_USERS][TRACE_USER_SIZE];
	size_t count;
};

/* Fails if there is no dump in @fd. */
int chain_list_users(struct chain_users *users, int fd, const char *path, struct error *error);

/* Reads the files of @user in @fd, in the order of the numbers in their names. */
int chain_open_directory(struct trace **trace, int fd, const char *path, const char *user,
			 struct error *error);

/* Reads @count dumps that can seek, in the order given. They and their @paths outlive it. */
int chain_open(struct trace **trace, const struct input_file *const *inlets,
	       const char *const *paths, size_t count, struct error *error);

#endif
