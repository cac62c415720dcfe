/* SPDX-License-Identifier: MIT */
/* Output for the millions of numbers in an export, on which printf() would spend most of the time.
 */
#ifndef FORMATS_PEN_H
#define FORMATS_PEN_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The most that may be put between two calls of pen_make_room(). */
#define PEN_ROOM 16384

struct pen {
	FILE *out;
	size_t used;
	char buffer[8 * PEN_ROOM];
};

static inline void pen_flush(struct pen *pen)
{
	fwrite(pen->buffer, 1, pen->used, pen->out);
	pen->used = 0;
}

static inline void pen_make_room(struct pen *pen)
{
	if (pen->used > sizeof(pen->buffer) - PEN_ROOM)
		pen_flush(pen);
}

static inline void pen_text(struct pen *pen, const char *text)
{
	size_t length = strlen(text);

	memcpy(pen->buffer + pen->used, text, length);
	pen->used += length;
}

static inline void pen_unsigned(struct pen *pen, uint64_t value)
{
	/* Twice the longest number, so that the copy can have a fixed size. */
	char digits[40] = "", *end = digits + 20, *at = end;

	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--at = (char)('0' + pair % 10);
		*--at = (char)('0' + pair / 10);
	}
	*--at = (char)('0' + value % 10);
	if (value >= 10)
		*--at = (char)('0' + value / 10);
	memcpy(pen->buffer + pen->used, at, 20);
	pen->used += end - at;
}

/* Puts the sign, and gives the rest. */
static inline uint64_t pen_sign(struct pen *pen, int64_t value)
{
	if (value >= 0)
		return value;
	pen_text(pen, "-");
	return -(uint64_t)value;
}

static inline void pen_signed(struct pen *pen, int64_t value)
{
	pen_unsigned(pen, pen_sign(pen, value));
}

static inline void pen_microseconds(struct pen *pen, int64_t ns)
{
	uint64_t size = pen_sign(pen, ns);
	unsigned int part = size % 1000;
	char *at;

	pen_unsigned(pen, size / 1000);
	at = pen->buffer + pen->used;
	at[0] = '.';
	at[1] = (char)('0' + part / 100);
	at[2] = (char)('0' + part / 10 % 10);
	at[3] = (char)('0' + part % 10);
	pen->used += 4;
}

#endif
