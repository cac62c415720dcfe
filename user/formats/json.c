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
