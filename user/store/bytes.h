/* SPDX-License-Identifier: MIT */
/*
 * Writing and reading the dump's numbers and strings. Both sides remember a failure, so that the
 * caller checks once at the end.
 */
#ifndef STORE_BYTES_H
#define STORE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define VARINT_MAX 10

/* All zeroes is empty. The owner frees @data. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static inline void le_put(uint8_t *to, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		to[i] = value >> 8 * i;
}

static inline uint64_t le_get(const uint8_t *from, int size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | from[size];
	return value;
}

static inline void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	if (unlikely(array_reserve(bytes->data, bytes->capacity, bytes->size + size))) {
		bytes->failed = true;
	} else if (size) {
		memcpy(bytes->data + bytes->size, data, size);
		bytes->size += size;
	}
}

static inline void bytes_byte(struct bytes *bytes, uint8_t byte)
{
	if (likely(bytes->size < bytes->capacity))
		bytes->data[bytes->size++] = byte;
	else
		bytes_add(bytes, &(uint8_t){ byte }, 1);
}

/* Append @size bytes for the caller to fill in. NULL after a failure. */
static inline uint8_t *bytes_extend(struct bytes *bytes, size_t size)
{
	bytes->failed |= !!array_reserve(bytes->data, bytes->capacity, bytes->size + size + 1);
	if (bytes->failed)
		return NULL;
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

/*
 * Write a varint at @to, which must have room for VARINT_MAX bytes. Returns the address after it.
 */
static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to = value;
	return to + 1;
}

static inline void bytes_varint(struct bytes *bytes, uint64_t value)
{
	uint8_t *to = bytes_extend(bytes, VARINT_MAX);

	if (to)
		bytes->size = varint_put(to, value) - bytes->data;
}

static inline void bytes_string(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text) + 1);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	if (likely(cursor->at < cursor->end))
		return *cursor->at++;
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = cursor_byte(cursor);

	if (likely(value < 0x80))
		return value;
	value &= 0x7f;
	for (int i = 1; i < VARINT_MAX; i++) {
		uint8_t byte = cursor_byte(cursor);

		value |= (uint64_t)(byte & 0x7f) << 7 * i;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* A varint that may be at most @limit. */
static inline uint32_t cursor_bounded(struct cursor *cursor, uint32_t limit)
{
	uint64_t value = cursor_varint(cursor);

	cursor->failed |= value > limit;
	return cursor->failed ? 0 : value;
}

static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *start = cursor->at, *end = memchr(start, 0, cursor_left(cursor));

	if (!end) {
		cursor->failed = true;
		return "";
	}
	cursor->at = end + 1;
	return (const char *)start;
}

#endif
