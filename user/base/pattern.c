// SPDX-License-Identifier: MIT
#include "base/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* A name may itself hold brackets or commas. */
static bool is_match(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

bool pattern_matches(const char *patterns, const char *name)
{
	char part[1024];

	if (is_match(patterns, name))
		return true;
	for (const char *end; *patterns; patterns = end + !!*end) {
		end = strchrnul(patterns, ',');
		snprintf(part, sizeof(part), "%.*s", (int)(end - patterns), patterns);
		if (is_match(part, name))
			return true;
	}
	return false;
}
