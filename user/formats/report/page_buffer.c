// SPDX-License-Identifier: MIT
#include "formats/report/page_buffer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memstream.h"
#include "base/text.h"

/*
 * Each digit holds five bits of a number, lowest first. The last 32 mean that another digit
 * follows.
 */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+_";

static void add(struct page_buffer *buffer, const char *text)
{
	bytes_add(&buffer->bytes, text, strlen(text));
}

static void start_value(struct page_buffer *buffer, const char *name)
{
	const struct bytes *bytes = &buffer->bytes;

	if (bytes->size && !strchr("[{", bytes->data[bytes->size - 1]))
		add(buffer, ",");
	if (!name)
		return;
	add(buffer, "\"");
	add(buffer, name);
	add(buffer, "\":");
}

void page_enter(struct page_buffer *buffer, const char *name, char bracket)
{
	start_value(buffer, name);
	bytes_byte(&buffer->bytes, bracket);
}

void page_leave(struct page_buffer *buffer, char bracket)
{
	bytes_byte(&buffer->bytes, bracket);
}

void page_integer(struct page_buffer *buffer, const char *name, int64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, value);
	start_value(buffer, name);
	add(buffer, text);
}

void page_real(struct page_buffer *buffer, const char *name, double value)
{
	char text[24] = "null";

	if (isfinite(value))
		snprintf(text, sizeof(text), "%.5g", value);
	start_value(buffer, name);
	add(buffer, text);
}

/*
 * @text is UTF-8 with no control character. "<" is escaped, as it could close the script element.
 */
static void add_quoted(struct page_buffer *buffer, const char *text)
{
	add(buffer, "\"");
	for (;; text++) {
		size_t plain = strcspn(text, "\"\\<");

		bytes_add(&buffer->bytes, text, plain);
		text += plain;
		if (!*text)
			break;
		add(buffer, *text == '<' ? "\\u003c" : *text == '"' ? "\\\"" : "\\\\");
	}
	add(buffer, "\"");
}

static bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

static void add_escaped(struct page_buffer *buffer, const char *text)
{
	char *escaped = NULL;
	size_t size;
	FILE *out = memstream_open(&escaped, &size);

	if (out)
		text_print(out, text);
	if (!out || fclose(out))
		buffer->bytes.failed = true;
	else
		add_quoted(buffer, escaped);
	free(escaped);
}

void page_text(struct page_buffer *buffer, const char *name, const char *text)
{
	start_value(buffer, name);
	if (!text)
		add(buffer, "null");
	else if (is_printable_ascii(text))
		add_quoted(buffer, text);
	else
		add_escaped(buffer, text);
}

static void add_digits(struct page_buffer *buffer, uint64_t number)
{
	for (; number >= 32; number >>= 5)
		bytes_byte(&buffer->bytes, digits[32 + number % 32]);
	bytes_byte(&buffer->bytes, digits[number]);
}

/*
 * Each value is written as its difference from the one before. A difference of zero is followed by
 * the number of further times that the value repeats.
 */
void page_packed(struct page_buffer *buffer, const char *name, const int64_t *values, size_t count)
{
	int64_t last = 0;

	start_value(buffer, name);
	add(buffer, "\"");
	for (size_t i = 0; i < count; last = values[i++]) {
		size_t first = i;

		add_digits(buffer, zigzag((int64_t)((uint64_t)values[i] - (uint64_t)last)));
		if (values[i] != last)
			continue;
		while (i + 1 < count && values[i + 1] == last)
			i++;
		add_digits(buffer, i - first);
	}
	add(buffer, "\"");
}

bool page_keep(struct page_buffer *buffer, size_t mark)
{
	if (buffer->bytes.size <= buffer->limit)
		return true;
	buffer->bytes.size = mark;
	return false;
}
