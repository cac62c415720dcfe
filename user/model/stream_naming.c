// SPDX-License-Identifier: MIT
#include "model/stream_naming.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/pattern.h"
#include "model/redact.h"

/* Leaves room for an index. */
#define MAX_NAME (NAMES_MAX_LENGTH - 4)
#define MAX_URL 4096

int stream_naming_parse(void *field, const char *text, struct error *error)
{
	struct stream_naming *naming = field;
	size_t length = strcspn(text, "=");

	/* In a URL that lacks its NAME, the first '=' is that of a parameter. */
	if (!length || !text[length] || !text[length + 1] || redact_is_needed(text, length))
		return error_set(error, -EINVAL,
				 "give NAME=PATTERN, such as door='*/front*', with quotes so that "
				 "the shell leaves the pattern alone");
	if (length > MAX_NAME)
		return error_set(error, -EINVAL, "a stream's name has at most %d bytes", MAX_NAME);
	if (naming->count == STREAM_NAMING_MAX_RULES)
		return error_set(error, -E2BIG, "more than %d names", STREAM_NAMING_MAX_RULES);
	naming->rules[naming->count++] = text;
	return 0;
}

/* A URL matches as it was given, without its user and password, and as reports show it. */
static bool source_matches(const char *pattern, const char *source)
{
	char other[MAX_URL];

	if (pattern_matches(pattern, source))
		return true;
	if (!redact_is_needed(source, strlen(source)))
		return false;
	redact_credentials(other, sizeof(other), source);
	return pattern_matches(pattern, other) ||
	       pattern_matches(pattern, redact_name(other, source));
}

const char *stream_naming_apply(const struct stream_naming *naming, const char *name,
				const char *url, char given[NAMES_MAX_LENGTH + 1])
{
	char source[MAX_URL];
	const char *index;

	if (!naming || !naming->count)
		return name;
	index = name + redact_length_before_index(name, strlen(name));
	snprintf(source, sizeof(source), "%.*s", (int)(index - name), name);
	for (size_t i = 0; i < naming->count; i++) {
		const char *rule = naming->rules[i], *pattern = strchr(rule, '=') + 1;
		bool whole_source =
			source_matches(pattern, source) || (url && source_matches(pattern, url));

		if (!whole_source && !(*index && source_matches(pattern, name)))
			continue;
		snprintf(given, NAMES_MAX_LENGTH + 1, "%.*s%s", (int)(pattern - 1 - rule), rule,
			 whole_source && strcmp(index, "#0") != 0 ? index : "");
		return given;
	}
	return name;
}

int stream_naming_id(struct names *names, const char *name, const char *url)
{
	char given[NAMES_MAX_LENGTH + 1];

	return names_stream(names, stream_naming_apply(names->naming, name, url, given));
}
