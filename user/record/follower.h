/* SPDX-License-Identifier: MIT */
/* Finds the processes that have certain names, as they start. It needs no privilege. */
#ifndef RECORD_FOLLOWER_H
#define RECORD_FOLLOWER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/table.h"

#define FOLLOW_MAX_NAMES 32
#define FOLLOW_NAME_SIZE 256

struct follow_list {
	char names[FOLLOW_MAX_NAMES][FOLLOW_NAME_SIZE]; /* shell patterns */
	size_t count;
};

/* Add NAME[,NAME...] to @list. */
int follow_list_parse(void *list, const char *text, struct error *error);

/* All zeroes but the first three is a new one. */
struct follower {
	const struct follow_list *list;
	/* Is told of a match now and then, for as long as it lives. */
	void (*found)(void *context, pid_t pid, const char *name);
	void *context;

	struct table seen; /* by pid */
	uint64_t searches; /* that are complete */
	int64_t due;
};

/* Call it when @due has come. */
void follower_search(struct follower *follower, int64_t now);

/* Between searches: look at one process that has just started. */
void follower_examine(struct follower *follower, pid_t pid);

void follower_release(struct follower *follower);

#endif
