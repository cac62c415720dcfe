/* SPDX-License-Identifier: MIT */
/* Untrusted bytes as JSON text, which is always valid UTF-8. */
#ifndef FORMATS_JSON_H
#define FORMATS_JSON_H

#include <stdio.h>

/* What goes between the quotes. A byte that is not UTF-8 becomes text such as \xff. */
void json_escape(FILE *out, const char *text);

/* With the quotes, or null for NULL. */
void json_string(FILE *out, const char *text);

#endif
