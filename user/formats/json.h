/* SPDX-License-Identifier: MIT */
/* Untrusted bytes as JSON text, which is always valid UTF-8. */
#ifndef FORMATS_JSON_H
#define FORMATS_JSON_H

#include <stdio.h>

#include "store/bytes.h"

/* In quotes, or null for NULL. A byte that is not UTF-8 becomes text such as \xff. */
void json_string(FILE *out, const char *text);

/* json_string() of @text, in memory that the caller frees. NULL when out of memory. */
char *json_quote(const char *text);

/* Add @length bytes, which may hold zeroes, to @out as json_string() prints them. */
void json_append(struct bytes *out, const char *text, size_t length);

#endif
