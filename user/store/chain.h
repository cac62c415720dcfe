/* SPDX-License-Identifier: MIT */
/*
 * Reads a sequence of dumps as one trace, such as the slices in a directory that a recorder may
 * still be writing. A gap stands for the time between two dumps, and for a dump that was deleted
 * before it could be read.
 */
#ifndef STORE_CHAIN_H
#define STORE_CHAIN_H

#include "base/input_file.h"
#include "model/trace.h"

#define CHAIN_MAX_USERS 256

/*
 * The users who have dumps in a directory, sorted by name. The recorder's own dumps have an empty
 * name.
 */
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
int chain_open(struct trace **trace, const struct input_file *const *inputs,
	       const char *const *paths, size_t count, struct error *error);

#endif
