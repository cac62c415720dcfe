/* SPDX-License-Identifier: MIT */
/* Finds the processes whose names match --follow, as they start. It needs no privilege. */
#ifndef RECORD_FOLLOWER_H
#define RECORD_FOLLOWER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/table.h"

#define FOLLOW_MAX_NAMES 32
#define FOLLOW_NAME_SIZE 256

#define FOLLOW_ANY_USER ((uid_t)-1)

struct follow_list {
	struct follow_name {
		char text[FOLLOW_NAME_SIZE]; /* as it was given */
		char pattern[FOLLOW_NAME_SIZE]; /* without the @USER */
		uid_t user;
	} names[FOLLOW_MAX_NAMES];
	size_t count;
};

/* Add NAME[@USER][,...] to @list. */
int follow_list_parse(void *list, const char *text, struct error *error);

/* The first user that @list names, or FOLLOW_ANY_USER if it names none. */
uid_t follow_list_first_user(const struct follow_list *list);

/* To start, fill in the first three members and zero the rest. */
struct follower {
	const struct follow_list *list;
	/*
	 * Called for a process that matches, and again from time to time for as long as that lives.
	 */
	void (*found)(void *context, pid_t pid, uid_t user, const char *name);
	void *context;

	struct table seen; /* by pid */
	uint32_t matched; /* a bit for each name that has matched a process */
	uint64_t searches; /* the number of completed searches */
	int64_t due;
};

/* Call it when @due has come. */
void follower_search(struct follower *follower, int64_t now);

/* Between searches: look at one process that has just started. */
void follower_examine(struct follower *follower, pid_t pid);

/* The names that have matched no process so far, with commas between them. */
void follower_list_unfound(const struct follower *follower, char *text, size_t size);

void follower_release(struct follower *follower);

#endif
