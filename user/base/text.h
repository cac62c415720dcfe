/* SPDX-License-Identifier: MIT */
/*
 * Untrusted bytes, made harmless for a terminal. Control characters, those that reorder text and
 * bytes that are not UTF-8 are shown as escapes, such as \x1b.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of the well-formed UTF-8 character at @text, or 0 if there is none. */
int text_decode(const char *text, uint32_t *code);

/* Whether a terminal would obey it, or it would reorder or break the line around it. */
bool text_is_control(uint32_t code);

/* The columns that text_print() takes. */
int text_width(const char *text);

void text_print(FILE *out, const char *text);

/* Print in at most @columns, with ".." for the middle if need be. Gives the columns taken. */
int text_print_fitted(FILE *out, const char *text, int columns);

/* Print from column @column, breaking at spaces to stay within @columns, and end the line. */
void text_print_wrapped(FILE *out, const char *text, int column, int indent, int columns);

/* Add to the end of @text, as far as there is room. */
void text_append(char *text, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void text_append_list(char *text, size_t size, const char *format, va_list arguments)
	__attribute__((format(printf, 3, 0)));

/* True for a terminal, unless NO_COLOR or TERM says otherwise. */
bool text_wants_colour(FILE *out);

#endif
