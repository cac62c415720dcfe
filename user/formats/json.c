// SPDX-License-Identifier: MIT
#include "formats/json.h"

#include <stdlib.h>

#include "base/memstream.h"
#include "base/text.h"

#define ESCAPE_SIZE 8

/*
 * Write the JSON form of the first character of @text into @escape. @text has @length bytes left.
 * Returns how many of them the character took.
 */
static size_t escape_one(char escape[ESCAPE_SIZE], const char *text, size_t length)
{
	char character[5] = "";
	uint32_t code = 0;
	int size;

	memcpy(character, text, MIN(length, sizeof(character) - 1));
	size = text_decode(character, &code);
	if (!size)
		sprintf(escape, "\\\\x%02x", *text & 0xff);
	else if (code == '"' || code == '\\')
		sprintf(escape, "\\%c", *text);
	else if (text_is_control(code))
		sprintf(escape, "\\u%04x", code & 0xffff);
	else
		*(char *)mempcpy(escape, text, size) = 0;
	return size ?: 1;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

void json_string(FILE *out, const char *text)
{
	const char *start = text;
	char escape[ESCAPE_SIZE];

	if (!text) {
		fputs("null", out);
		return;
	}
	fputc('"', out);
	while (is_plain(*text))
		text++;
	fwrite(start, 1, text - start, out);
	for (const char *end = text + strlen(text); text < end; fputs(escape, out))
		text += escape_one(escape, text, end - text);
	fputc('"', out);
}

char *json_quote(const char *text)
{
	char *quoted = NULL;
	size_t size;
	FILE *out = memstream_open(&quoted, &size);

	if (!out)
		return NULL;
	json_string(out, text);
	if (!fclose(out))
		return quoted;
	free(quoted);
	return NULL;
}

void json_append(struct bytes *out, const char *text, size_t length)
{
	const char *end = text + length;
	char escape[ESCAPE_SIZE];

	bytes_byte(out, '"');
	while (text < end) {
		const char *run = text;

		while (text < end && is_plain(*text))
			text++;
		if (text > run)
			bytes_add(out, run, text - run);
		if (text < end) {
			text += escape_one(escape, text, end - text);
			bytes_add(out, escape, strlen(escape));
		}
	}
	bytes_byte(out, '"');
}
