// SPDX-License-Identifier: MIT
/*
 * Texts that may hold URLs, one to a line. Each is redacted as it is, and is then put around the
 * password and the path of a URL, of which nothing may be left.
 */
#include "fuzz/target.h"
#include "model/redact.h"

#define SECRET "Zq7Xw"

/* In an allocation of just the size that is promised. */
static char *redacted(const char *text, enum redact_syntax syntax)
{
	size_t size = REDACT_GROWTH * strlen(text) + 2;
	char *out = malloc(size);

	require(out && redact_text(out, size, text, strlen(text), syntax) < size - 1);
	return out;
}

static void check_text(const char *text)
{
	char first[NAMES_MAX_LENGTH + 1], second[NAMES_MAX_LENGTH + 1];
	const char *name = redact_name(first, text);

	require(!strcmp(name, redact_name(second, name)));
	for (enum redact_syntax syntax = REDACT_NAME; syntax <= REDACT_JSON; syntax++) {
		char *once = redacted(text, syntax), *twice = redacted(once, syntax);

		require(!strcmp(once, twice));
		require(redact_is_needed(text, strlen(text)) || !strcmp(once, text));
		free(once);
		free(twice);
	}
	redact_credentials(first, sizeof(first), text);
}

static void check_secret(const char *format, const char *before, const char *after)
{
	char buffer[NAMES_MAX_LENGTH + 1], *url;

	require(asprintf(&url, format, before, after) > 0);
	require(strstr(before, SECRET) || strstr(after, SECRET) ||
		!strstr(redact_name(buffer, url), SECRET));
	free(url);
}

static void check_info(const char *command, const char *other)
{
	static struct trace_info info;

	snprintf(info.command, sizeof(info.command), "%s", command);
	snprintf(info.trigger, sizeof(info.trigger), "%s", other);
	snprintf(info.options, sizeof(info.options), "%s", other);
	redact_if_cut(info.trigger, sizeof(info.trigger));
	redact_info(&info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };

	while (cursor_left(&in)) {
		char *first = take_line(&in), *second = take_line(&in);

		check_text(first);
		check_text(second);
		check_secret("rtsp://admin:%s" SECRET "%s@door/live", first, second);
		check_secret("rtsp://door:554/%s" SECRET "%s", first, second);
		check_secret("rtsp://admin:1234@10.0.0.7/%s" SECRET "%s", first, second);
		check_info(first, second);
		free(first);
		free(second);
	}
	return 0;
}
