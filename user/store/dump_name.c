// SPDX-License-Identifier: MIT
#include "store/dump_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define USER_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
#define SUFFIX ".stg"

static const char *prefix_of(bool flight)
{
	return flight ? "flight-" : "slice-";
}

/* Move past @shape, in which '#' is any digit. */
static bool skip(const char **text, const char *shape)
{
	for (; *shape; shape++, ++*text)
		if (*shape == '#' ? !strspn(*text, DIGITS) : *shape != **text)
			return false;
	return true;
}

bool dump_name_takes_user(const char *user)
{
	return *user && strlen(user) < TRACE_USER_SIZE && !user[strspn(user, USER_CHARACTERS)];
}

bool dump_name_parse(struct dump_name *name, const char *text)
{
	struct dump_name found = { .flight = *text == 'f' };
	const char *suffix = strrchr(text, '.');
	size_t digits;

	*name = (struct dump_name){ 0 };
	if (!suffix || strcmp(suffix, SUFFIX) != 0 || !skip(&text, prefix_of(found.flight)))
		return false;
	digits = strspn(text, DIGITS);
	found.number = strtoull(text, NULL, 10);
	text += digits;
	if (digits < 8 || digits > 15 || !found.number ||
	    (found.flight && !skip(&text, "-########-######")))
		return false;
	if (text != suffix) {
		if (*text++ != '@' || suffix - text >= TRACE_USER_SIZE)
			return false;
		memcpy(found.user, text, suffix - text);
		if (!dump_name_takes_user(found.user))
			return false;
	}
	*name = found;
	return true;
}

void dump_name_print(char text[DUMP_NAME_SIZE], const struct dump_name *name)
{
	time_t now = time(NULL);
	char date[17] = "";
	struct tm utc;

	if (name->flight)
		strftime(date, sizeof(date), "-%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
	snprintf(text, DUMP_NAME_SIZE, "%s%08" PRIu64 "%s%s%s" SUFFIX, prefix_of(name->flight),
		 name->number, date, *name->user ? "@" : "", name->user);
}
