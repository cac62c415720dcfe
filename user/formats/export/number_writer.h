/* SPDX-License-Identifier: MIT */
/*
 * Buffered output with fast formatting of integers. An export has millions of numbers, and printf()
 * would take most of its time.
 */
#ifndef FORMATS_EXPORT_NUMBER_WRITER_H
#define FORMATS_EXPORT_NUMBER_WRITER_H

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The most that may be put between two calls of number_writer_make_room(). */
#define NUMBER_WRITER_ROOM 16384
/* Eight digits. */
#define NUMBER_WRITER_GROUP 100000000U

struct number_writer {
	FILE *out;
	size_t used;
	char buffer[8 * NUMBER_WRITER_ROOM];
};

static inline void number_writer_flush(struct number_writer *numbers)
{
	fwrite(numbers->buffer, 1, numbers->used, numbers->out);
	numbers->used = 0;
}

static inline void number_writer_make_room(struct number_writer *numbers)
{
	if (numbers->used > sizeof(numbers->buffer) - NUMBER_WRITER_ROOM)
		number_writer_flush(numbers);
}

static inline void number_writer_text(struct number_writer *numbers, const char *text)
{
	size_t length = strlen(text), used = numbers->used;

	memcpy(numbers->buffer + used, text, length);
	numbers->used = used + length;
}

/*
 * Split @value into eight decimal digits, one to a byte, with the most significant in the lowest
 * byte. Each multiplication divides several packed fields at once.
 */
static inline uint64_t number_writer_spread(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;

	return tens | (pairs - tens * 10) << 8;
}

/* Write @digits, from number_writer_spread(), without the first @skipped of them. */
static inline void number_writer_digits(struct number_writer *numbers, uint64_t digits,
					unsigned int skipped)
{
	uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * skipped);
	size_t used = numbers->used;

	memcpy(numbers->buffer + used, &text, sizeof(text));
	numbers->used = used + sizeof(text) - skipped;
}

static inline void number_writer_leading(struct number_writer *numbers, uint32_t value)
{
	uint64_t digits = number_writer_spread(value);

	number_writer_digits(numbers, digits, __builtin_ctzll(digits | 1ULL << 56) / 8);
}

static inline void number_writer_unsigned(struct number_writer *numbers, uint64_t value)
{
	uint64_t upper = value / NUMBER_WRITER_GROUP;

	if (!upper) {
		number_writer_leading(numbers, value);
		return;
	}
	number_writer_leading(numbers,
			      upper < NUMBER_WRITER_GROUP ? upper : upper / NUMBER_WRITER_GROUP);
	if (upper >= NUMBER_WRITER_GROUP)
		number_writer_digits(numbers, number_writer_spread(upper % NUMBER_WRITER_GROUP), 0);
	number_writer_digits(numbers, number_writer_spread(value % NUMBER_WRITER_GROUP), 0);
}

/* Write a minus if @value is negative, and return its magnitude. */
static inline uint64_t number_writer_sign(struct number_writer *numbers, int64_t value)
{
	if (value >= 0)
		return value;
	number_writer_text(numbers, "-");
	return -(uint64_t)value;
}

static inline void number_writer_signed(struct number_writer *numbers, int64_t value)
{
	number_writer_unsigned(numbers, number_writer_sign(numbers, value));
}

static inline void number_writer_microseconds(struct number_writer *numbers, int64_t ns)
{
	uint64_t size = number_writer_sign(numbers, ns);
	unsigned int part = size % 1000;
	char *at;

	number_writer_unsigned(numbers, size / 1000);
	at = numbers->buffer + numbers->used;
	at[0] = '.';
	at[1] = (char)('0' + part / 100);
	at[2] = (char)('0' + part / 10 % 10);
	at[3] = (char)('0' + part % 10);
	numbers->used += 4;
}

#endif
