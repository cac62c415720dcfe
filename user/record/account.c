// SPDX-License-Identifier: MIT
#include "record/account.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/dump_name.h"

int account_find(struct account *account, const char *name, struct error *error)
{
	FILE *file = fopen("/etc/passwd", "re");
	char *end;
	unsigned long number = strtoul(name, &end, 10);
	bool numeric = *name >= '0' && *name <= '9' && !*end && number < (uid_t)-1;
	const struct passwd *entry = NULL;

	while (file && (entry = fgetpwent(file)) &&
	       (numeric ? entry->pw_uid != number : strcmp(entry->pw_name, name) != 0))
		;
	*account = entry ? (struct account){ entry->pw_uid, entry->pw_gid } :
			   (struct account){ number, number };
	if (file)
		fclose(file);
	if (!entry && !numeric)
		return error_set(error, -ENOENT,
				 "no user '%s' in /etc/passwd; give a name from there, or a number",
				 name);
	return 0;
}

void account_name(char name[TRACE_USER_SIZE], uid_t user)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *entry = NULL;

	while (file && (entry = fgetpwent(file)) && entry->pw_uid != user)
		;
	if (entry && dump_name_takes_user(entry->pw_name))
		snprintf(name, TRACE_USER_SIZE, "%s", entry->pw_name);
	else
		snprintf(name, TRACE_USER_SIZE, "%u", user);
	if (file)
		fclose(file);
}
