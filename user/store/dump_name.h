/* SPDX-License-Identifier: MIT */
/*
 * The names that a recorder gives to the files in its directory:
 *
 *	slice-00000012.stg
 *	flight-00000003-20270101-013053.stg
 *	slice-00000002@alice.stg		of another user's programs, numbered apart
 */
#ifndef STORE_DUMP_NAME_H
#define STORE_DUMP_NAME_H

#include "model/trace.h"

#define DUMP_NAME_SIZE (48 + TRACE_USER_SIZE)

struct dump_name {
	bool flight;
	uint64_t number;
	char user[TRACE_USER_SIZE]; /* or empty */
};

/* Returns false, and zeroes @name, if @text is not of one of the forms above. */
bool dump_name_parse(struct dump_name *name, const char *text);

/* A flight dump's name gets the present time, in UTC. */
void dump_name_print(char text[DUMP_NAME_SIZE], const struct dump_name *name);

/* Whether @user can stand in a file's name, and in front of a pipeline's. */
bool dump_name_takes_user(const char *user);

#endif
