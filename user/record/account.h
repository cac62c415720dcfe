/* SPDX-License-Identifier: MIT */
/*
 * Looks users up in /etc/passwd itself, since getpwnam() needs shared libraries that a static build
 * lacks.
 */
#ifndef RECORD_ACCOUNT_H
#define RECORD_ACCOUNT_H

#include <sys/types.h>

#include "model/trace.h"

struct account {
	uid_t user;
	gid_t group;
};

/* @name may be a numeric user id, which needs no entry in the file. */
int account_find(struct account *account, const char *name, struct error *error);

/* The name of @user if that is safe to use in a dump's file name, and otherwise the numeric id. */
void account_name(char name[TRACE_USER_SIZE], uid_t user);

#endif
