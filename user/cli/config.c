// SPDX-License-Identifier: MIT
#include "cli/config.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/json_parser.h"
#include "base/text.h"
#include "base/util.h"

#define MAX_SIZE (1 << 20)
#define READ_SIZE 4096

struct reader {
	config_handler *handler;
	void *context;
	char *key; /* the current key, or NULL before the first */
	bool in_object, in_list;
	unsigned int item;
	int status; /* of the callback that stopped the parser */
	struct error error;
};

/* Like every callback of yajl here, this returns zero to stop the parser. */
static int refuse_shape(struct reader *reader)
{
	if (reader->key)
		error_set(&reader->error, -EINVAL, "%s: give a value or a plain list of values",
			  reader->key);
	else
		error_set(&reader->error, -EINVAL,
			  "expected an object, such as {\"duration\": \"10s\"}");
	return 0;
}

/* yajl lets surrogates and overlong forms through, which would be printed as other text. */
static bool is_utf8(const char *text)
{
	uint32_t code;
	int length = 1;

	while (*text && (length = text_decode(text, &code)))
		text += length;
	return length;
}

static char *text_copy(struct reader *reader, const void *text, size_t length)
{
	char *copy;

	if (memchr(text, 0, length)) {
		error_set(&reader->error, -EINVAL, "a string holds a zero byte; remove it");
		return NULL;
	}
	copy = strndup(text, length);
	if (copy && is_utf8(copy))
		return copy;
	if (copy)
		error_set(&reader->error, -EINVAL, "a string is not valid UTF-8; type it again");
	else
		reader->status = -ENOMEM;
	free(copy);
	return NULL;
}

static int take_value(struct reader *reader, const char *text, bool is_boolean)
{
	struct config_item item = { reader->key, text, is_boolean, reader->item++ };

	if (!reader->key)
		return refuse_shape(reader);
	reader->status = reader->handler(reader->context, &item, &reader->error);
	return !reader->status;
}

static int take_null(void *reader)
{
	return take_value(reader, NULL, false);
}

static int take_boolean(void *reader, int value)
{
	return take_value(reader, value ? "true" : "false", true);
}

static int take_string(void *reader, const unsigned char *text, size_t length)
{
	char *value = text_copy(reader, text, length);
	int result = value && take_value(reader, value, false);

	free(value);
	return result;
}

/*
 * A program that generates JSON may write 2000 as 2e3 or 2000.0. The handler gets such a number as
 * a person would type it, "2000", unless that would change its value.
 */
static int take_number(void *reader, const char *text, size_t length)
{
	char plain[32] = "";
	double number = strtod(memcpy(plain, text, MIN(length, sizeof(plain) - 1)), NULL);
	int end = snprintf(plain, sizeof(plain), "%.9f", number);

	if (length >= sizeof(plain) || fabs(number) >= 1e15 || strtod(plain, NULL) != number)
		return take_string(reader, (const unsigned char *)text, length);
	while (plain[end - 1] == '0')
		end--;
	plain[end - (plain[end - 1] == '.')] = '\0';
	return take_value(reader, plain, false);
}

static int take_key(void *context, const unsigned char *text, size_t length)
{
	struct reader *reader = context;

	free(reader->key);
	reader->key = text_copy(reader, text, length);
	reader->item = 0;
	return reader->key != NULL;
}

static int enter_object(void *context)
{
	struct reader *reader = context;

	if (reader->in_object)
		return refuse_shape(reader);
	return reader->in_object = true;
}

static int enter_list(void *context)
{
	struct reader *reader = context;

	if (!reader->key || reader->in_list)
		return refuse_shape(reader);
	return reader->in_list = true;
}

static int leave_list(void *context)
{
	struct reader *reader = context;

	reader->in_list = false;
	return reader->item || take_null(reader);
}

static size_t comment_length(const char *text)
{
	const char *end;

	if (*text == '#' || !strncmp(text, "//", 2))
		return strcspn(text, "\n");
	if (strncmp(text, "/*", 2) != 0)
		return 0;
	end = strstr(text + 2, "*/");
	return end ? (size_t)(end + 2 - text) : strlen(text);
}

/*
 * Overwrite what JSON forbids but people write (a byte order mark, comments and trailing commas)
 * with spaces. Newlines are kept, so that errors have the right line number.
 */
static void blank_extras(char *text)
{
	char *comma = NULL;
	size_t length;

	if (!strncmp(text, TEXT_BYTE_ORDER_MARK, strlen(TEXT_BYTE_ORDER_MARK)))
		memset(text, ' ', strlen(TEXT_BYTE_ORDER_MARK));
	for (; *text; text++) {
		length = comment_length(text);
		for (size_t i = 0; i < length; i++)
			text[i] = text[i] == '\n' ? '\n' : ' ';
		if (strchr(" \t\r\n", *text))
			continue;
		if (comma && strchr("]}", *text))
			*comma = ' ';
		comma = *text == ',' ? text : NULL;
		if (*text != '"')
			continue;
		while (text[1] && *++text != '"')
			text += *text == '\\' && text[1];
	}
}

static int line_at(const char *text, size_t offset)
{
	int line = 1;

	while (offset)
		line += text[--offset] == '\n';
	return line;
}

static int parse(struct reader *reader, const char *path, const char *text, size_t size,
		 struct error *error)
{
	static const yajl_callbacks callbacks = { .yajl_null = take_null,
						  .yajl_boolean = take_boolean,
						  .yajl_number = take_number,
						  .yajl_string = take_string,
						  .yajl_start_map = enter_object,
						  .yajl_map_key = take_key,
						  .yajl_start_array = enter_list,
						  .yajl_end_array = leave_list };
	struct json_parser parser = { 0 };
	int status = json_parser_open(&parser, &callbacks, reader) ?:
			     json_parser_push(&parser, text, size);
	size_t offset = parser.yajl ? yajl_get_bytes_consumed(parser.yajl) : 0;

	status = status ?: json_parser_push(&parser, NULL, 0);
	if (status == -EBADMSG)
		error_set(&reader->error, -EINVAL, "this is not JSON (%s)", parser.reason.text);
	json_parser_close(&parser);
	if (status == -ENOMEM || reader->status == -ENOMEM)
		return error_no_memory(error);
	if (!status)
		return 0;
	return error_set(error, -EINVAL, "%s:%d: %s", path, line_at(text, MIN(offset, size)),
			 reader->error.text);
}

/* Read the file into *@text, with a zero byte after it. Reading stops soon after MAX_SIZE bytes. */
static int file_read(const char *path, char **text, size_t *size)
{
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	int status;

	if (!file)
		return -errno;
	do {
		status = array_reserve(*text, capacity, *size + READ_SIZE + 1);
		*size += status ? 0 : fread(*text + *size, 1, READ_SIZE, file);
		status = ferror(file) ? -errno : status;
	} while (!status && !feof(file) && *size <= MAX_SIZE);
	fclose(file);
	return status;
}

static int text_prepare(const char *path, char *text, size_t size, struct error *error)
{
	if (size > MAX_SIZE)
		return error_set(error, -EFBIG, "%s is too large for a config file: at most 1 MiB",
				 path);
	if (memchr(text, 0, size))
		return error_set(error, -EINVAL, "%s is not text in UTF-8; save it as that", path);
	blank_extras(text);
	if (!text[strspn(text, " \t\r\n")])
		return error_set(error, -ENODATA, "%s is empty; write {} for no options", path);
	return 0;
}

int config_read(const char *path, config_handler *handler, void *context, struct error *error)
{
	struct reader reader = { .handler = handler, .context = context };
	char *text = NULL;
	size_t size = 0;
	int result = file_read(path, &text, &size);

	if (result || !text)
		error_set(error, result, "cannot read %s: %s", path, strerror(-result));
	else
		result = text_prepare(path, text, size, error) ?:
				 parse(&reader, path, text, size, error);
	free(reader.key);
	free(text);
	return result;
}
