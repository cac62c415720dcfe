// SPDX-License-Identifier: MIT
/* CPython describes them in Objects/lnotab_notes.txt and Objects/locations.md. */
#include "source/stacks/python_lines.h"

#define NO_LINE (-128)
#define ENTRY_START 0x80
#define VARINT_MORE 0x40

enum location_form {
	FORM_ONE_LINE = 10, /* and the next two, which add one and two lines */
	FORM_NO_COLUMN = 13,
	FORM_LONG = 14,
};

/*
 * The table is pairs of a count of bytes and a change of line. Before 3.10 the new line starts
 * after those bytes, and in 3.10 it covers them.
 */
static int32_t pairs_find(unsigned int minor, const uint8_t *table, size_t size, size_t position)
{
	size_t reached = 0;
	int32_t line = 0;

	for (size_t i = 0; i + 1 < size && reached <= position; i += 2) {
		int8_t step = (int8_t)table[i + 1];

		reached += table[i];
		if (minor < 10 ? reached <= position : step != NO_LINE)
			line += step;
	}
	return line;
}

static int32_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;

	for (int shift = 0; at < end && shift < 24; shift += 6) {
		value |= (uint32_t)(*at & (VARINT_MORE - 1)) << shift;
		if (!(*at++ & VARINT_MORE))
			break;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

/*
 * Only the first byte of an entry has its top bit set. That byte gives the entry's form, and how
 * many words of code it covers.
 */
static int32_t locations_find(const uint8_t *table, size_t size, size_t position)
{
	size_t reached = 0;
	uint32_t line = 0;

	for (size_t i = 0; i < size && reached <= position; i++) {
		unsigned int form = table[i] >> 3 & 15;

		if (!(table[i] & ENTRY_START))
			continue;
		reached += 2 * (size_t)((table[i] & 7) + 1);
		if (form == FORM_NO_COLUMN || form == FORM_LONG)
			line += signed_varint(table + i + 1, table + size);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMN)
			line += form - FORM_ONE_LINE;
	}
	return (int32_t)line;
}

int32_t python_lines_find(unsigned int minor, const uint8_t *table, size_t size, size_t position)
{
	return minor < 11 ? pairs_find(minor, table, size, position) :
			    locations_find(table, size, position);
}
