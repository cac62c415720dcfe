// SPDX-License-Identifier: MIT
#include "reader/requests.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_parser.h"

/* Each callback returns the depth. Outside an object that is zero, which makes yajl stop. */
static int on_text(void *context, const char *text, size_t length)
{
	struct requests *requests = context;

	bytes_add(&requests->pairs, requests->name, strlen(requests->name) + 1);
	bytes_add(&requests->pairs, text, strnlen(text, length));
	bytes_byte(&requests->pairs, 0);
	return requests->depth;
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	return on_text(context, (const char *)text, length);
}

static int on_inert(void *context)
{
	return ((struct requests *)context)->depth;
}

static int on_boolean(void *context, int value)
{
	return value ? on_text(context, "true", strlen("true")) : on_inert(context);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct requests *requests = context;

	if (requests->depth == 1)
		snprintf(requests->name, sizeof(requests->name), "%.*s", (int)length, text);
	return true;
}

static int on_object(void *context)
{
	return ++((struct requests *)context)->depth;
}

static int on_object_end(void *context)
{
	return ((struct requests *)context)->depth--;
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_inert,
	.yajl_boolean = on_boolean,
	.yajl_number = on_text,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_object_end,
	.yajl_start_array = on_inert,
};

int requests_read(struct requests *requests, const char *json)
{
	struct json_parser parser = { 0 };
	int status = json_parser_open(&parser, &callbacks, requests);

	status = status ?: json_parser_push(&parser, json, strlen(json));
	status = status ?: json_parser_push(&parser, NULL, 0);
	json_parser_close(&parser);
	if (requests->pairs.failed)
		status = -ENOMEM;
	if (status)
		requests->pairs.size = 0;
	return status;
}

const char *requests_get(const struct requests *requests, const char *name, size_t index)
{
	for (size_t at = 0; at < requests->pairs.size;) {
		const char *key = (const char *)requests->pairs.data + at;
		const char *text = key + strlen(key) + 1;

		if (!strcmp(key, name) && !index--)
			return text;
		at += strlen(key) + strlen(text) + 2;
	}
	return NULL;
}

void requests_release(struct requests *requests)
{
	free(requests->pairs.data);
}
