// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define ELLIPSIS ".."

/* How one character is shown. */
struct glyph {
	char text[12];
	int length; /* of the input that it stands for */
	int width;
};

static locale_t utf8;

int text_decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

bool text_is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void utf8_load(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Negative for what must be escaped. Widths are those of UTF-8, whatever the user's locale. */
static int code_width(uint32_t code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t previous;
	int width;

	if (text_is_control(code))
		return -1;
	if (code < 0x80)
		return 1;
	pthread_once(&once, utf8_load);
	previous = uselocale(utf8);
	width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width;
}

static struct glyph glyph_at(const char *text)
{
	struct glyph glyph = { "", 0, 0 };
	uint32_t code;

	glyph.length = text_decode(text, &code);
	glyph.width = glyph.length ? code_width(code) : -1;
	if (glyph.width >= 0) {
		memcpy(glyph.text, text, glyph.length);
	} else if (glyph.length > 1) {
		glyph.width = snprintf(glyph.text, sizeof(glyph.text),
				       code > 0xffff ? "\\U%08x" : "\\u%04x", code);
	} else {
		glyph.length = 1;
		glyph.width = snprintf(glyph.text, sizeof(glyph.text), "\\x%02x", *text & 0xff);
	}
	return glyph;
}

/* Like advance(), for as long as each byte is one column. Nearly all text is like that. */
static int advance_ascii(FILE *out, const char **text, const char *end, int columns)
{
	const char *start = *text;
	int width = 0;

	while (width < columns && start + width < end && start[width] >= ' ' && start[width] <= '~')
		width++;
	if (out)
		fwrite(start, 1, width, out);
	*text += width;
	return width;
}

/* Go over as much of *@text, up to @end, as fits in @columns. Prints it unless @out is NULL. */
static int advance(FILE *out, const char **text, const char *end, int columns)
{
	int width = advance_ascii(out, text, end, columns);

	while (*text < end) {
		struct glyph glyph = glyph_at(*text);

		if (glyph.width > columns - width)
			break;
		if (out)
			fputs(glyph.text, out);
		width += glyph.width;
		*text += glyph.length;
	}
	return width;
}

int text_width(const char *text)
{
	return advance(NULL, &text, strchr(text, 0), INT32_MAX);
}

void text_print(FILE *out, const char *text)
{
	advance(out, &text, strchr(text, 0), INT32_MAX);
}

/* Names tend to differ at the end, as in a URL or a numbered element, so both ends are kept. */
int text_print_fitted(FILE *out, const char *text, int columns)
{
	const char *end = strchr(text, 0);
	int left = text_width(text), room = columns - (int)strlen(ELLIPSIS), head;

	if (left <= columns || room < 0)
		return advance(out, &text, end, columns);
	head = advance(out, &text, end, room / 2);
	fputs(ELLIPSIS, out);
	for (left -= head; left > room - head;) {
		struct glyph glyph = glyph_at(text);

		left -= glyph.width;
		text += glyph.length;
	}
	return head + (int)strlen(ELLIPSIS) + advance(out, &text, end, left);
}

void text_print_wrapped(FILE *out, const char *text, int column, int indent, int columns)
{
	for (bool first = true; *text; first = false) {
		const char *word = text, *end = strchrnul(text, ' ');

		if (!first && column + 1 + advance(NULL, &word, end, INT32_MAX) > columns)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		else if (!first)
			column += fprintf(out, " ");
		column += advance(out, &text, end, columns - column);
		while (text < end) {
			fprintf(out, "\n%*s", indent, "");
			column = indent + advance(out, &text, end, columns - indent);
		}
		text += strspn(text, " ");
	}
	fputc('\n', out);
}

bool text_wants_colour(FILE *out)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fileno(out)) && !(refusal && *refusal) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

void text_append_list(char *text, size_t size, const char *format, va_list arguments)
{
	size_t used = strlen(text);

	vsnprintf(text + used, size - used, format, arguments);
}

void text_append(char *text, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_append_list(text, size, format, arguments);
	va_end(arguments);
}
