/* SPDX-License-Identifier: MIT */
/* Users, by /etc/passwd: getpwnam() needs shared libraries that a static build lacks. */
#ifndef RECORD_ACCOUNT_H
#define RECORD_ACCOUNT_H

#include <sys/types.h>

#include "model/trace.h"

struct account {
	uid_t user;
	gid_t group;
};

/* @name may be a number, which needs no entry. */
int account_find(struct account *account, const char *name, struct error *error);

/* Its name if that can be part of a file's, and otherwise its number. */
void account_name(char name[TRACE_USER_SIZE], uid_t user);

#endif
