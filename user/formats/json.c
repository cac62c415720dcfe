// SPDX-License-Identifier: MIT
#include "formats/json.h"

#include <stdlib.h>

#include "base/text.h"

static void json_escape(FILE *out, const char *text)
{
	while (*text) {
		uint32_t code;
		int length = text_decode(text, &code);

		if (!length)
			fprintf(out, "\\\\x%02x", *text & 0xff);
		else if (text_is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite(text, 1, length, out);
		text += length ?: 1;
	}
}

void json_string(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}
	fputc('"', out);
	json_escape(out, text);
	fputc('"', out);
}

char *json_quote(const char *text)
{
	char *quoted = NULL;
	size_t size;
	FILE *out = open_memstream(&quoted, &size);

	if (!out)
		return NULL;
	json_string(out, text);
	if (!fclose(out))
		return quoted;
	free(quoted);
	return NULL;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Gives the bytes of @text that it took. */
static size_t append_special(struct bytes *out, const char *text, size_t length)
{
	char character[5] = "", escape[8];
	uint32_t code = 0;
	int size;

	memcpy(character, text, MIN(length, sizeof(character) - 1));
	size = *text ? text_decode(character, &code) : 1;
	if (!size)
		bytes_add(out, escape, sprintf(escape, "\\\\x%02x", *text & 0xff));
	else if (code == '"' || code == '\\')
		bytes_add(out, escape, sprintf(escape, "\\%c", *text));
	else if (text_is_control(code))
		bytes_add(out, escape, sprintf(escape, "\\u%04x", code & 0xffff));
	else
		bytes_add(out, text, size);
	return size ?: 1;
}

void json_append(struct bytes *out, const char *text, size_t length)
{
	const char *end = text + length;

	bytes_byte(out, '"');
	while (text < end) {
		const char *run = text;

		while (text < end && is_plain(*text))
			text++;
		if (text > run)
			bytes_add(out, run, text - run);
		if (text < end)
			text += append_special(out, text, end - text);
	}
	bytes_byte(out, '"');
}
