// SPDX-License-Identifier: MIT
/* The Linux Standard Base describes .eh_frame_hdr and .eh_frame, under "Exception Frames". */
#include "source/elf/function_bounds.h"

#include <stddef.h>
#include <string.h>

/* Each step of the search is a system call, so its last steps share one. */
#define ROWS_AT_ONCE 256

/* Version 1, with the encodings that every linker uses: all numbers have 32 bits. */
static const uint8_t usual_format[] = { 1, 0x1b, 0x03, 0x3b };

struct header {
	uint8_t format[4];
	int32_t frames;
	uint32_t count;
};

/* The rows are sorted by @start. Both members are offsets from the header's address. */
struct row {
	int32_t start, description;
};

struct description {
	uint32_t length, common;
	int32_t start; /* counts from its own address */
	uint32_t size;
};

static bool rows_read(const struct symbols *symbols, uint64_t table, uint32_t first, uint32_t count,
		      struct row *rows)
{
	return symbols_read(symbols, table + sizeof(struct header) + first * sizeof(*rows), rows,
			    count * sizeof(*rows));
}

/* The last row that starts at or before @address. */
static bool row_find(const struct symbols *symbols, uint64_t table, uint64_t address,
		     struct row *found)
{
	struct row rows[ROWS_AT_ONCE];
	uint32_t low = 0, high, count;
	struct header header;

	if (!symbols_read(symbols, table, &header, sizeof(header)) ||
	    memcmp(header.format, usual_format, sizeof(usual_format)) != 0)
		return false;
	for (high = header.count; high - low > ROWS_AT_ONCE;) {
		uint32_t middle = low + (high - low) / 2;

		if (!rows_read(symbols, table, middle, 1, rows))
			return false;
		if (table + rows->start > address)
			high = middle;
		else
			low = middle;
	}
	count = rows_read(symbols, table, low, high - low, rows) ? high - low : 0;
	while (count && table + rows[count - 1].start > address)
		count--;
	if (count)
		*found = rows[count - 1];
	return count;
}

bool function_bounds_find(const struct symbols *symbols, uint64_t offset, struct function *function)
{
	uint64_t table, address = symbols_address(symbols, offset), start, at;
	struct description description;
	struct row row = { 0 };
	GElf_Phdr segment;

	table = symbols_segment(symbols, PT_GNU_EH_FRAME, &segment) ? segment.p_vaddr : 0;
	if (!table || !address || !row_find(symbols, table, address, &row))
		return false;
	start = table + row.start;
	at = table + row.description;
	/* The two agree on the start only if the description has the usual encoding too. */
	if (!symbols_read(symbols, at, &description, sizeof(description)) ||
	    at + offsetof(struct description, start) + description.start != start ||
	    address - start >= description.size)
		return false;
	*function =
		(struct function){ .offset = offset - (address - start), .size = description.size };
	return true;
}
