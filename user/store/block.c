// SPDX-License-Identifier: MIT
#include "store/block.h"

#include <zlib.h>

#include "model/event.h"
#include "store/bytes.h"

static const uint8_t dump_magic[8] = { 0x89, 'S', 'T', 'G', '\r', '\n', 0x1a, '\n' };

/* Each field's name and offset. Its size in the file is its size in the struct. */
#define BLOCK_FIELDS(X)    \
	X(version, 4)      \
	X(type, 5)         \
	X(flags, 6)        \
	X(recording, 8)    \
	X(stored_size, 12) \
	X(size, 16)        \
	X(records, 20)     \
	X(sequence, 24)    \
	X(tally, 32)       \
	X(first, 40)       \
	X(last, 48)        \
	X(checksum, 56)

uint32_t block_checksum(const uint8_t *data, size_t size)
{
	return crc32(0, data, size);
}

/* Both kinds of header end with a checksum of the rest. */
static void header_seal(uint8_t *header, size_t size)
{
	le_put(header + size - 4, block_checksum(header, size - 4), 4);
}

static bool header_is_sealed(const uint8_t *header, size_t size)
{
	return le_get(header + size - 4, 4) == block_checksum(header, size - 4);
}

void dump_header_pack(uint8_t header[DUMP_HEADER_SIZE])
{
	memcpy(header, dump_magic, sizeof(dump_magic));
	le_put(header + sizeof(dump_magic), DUMP_VERSION, 4);
	header_seal(header, DUMP_HEADER_SIZE);
}

bool dump_header_begins(const uint8_t *data, size_t size)
{
	return !memcmp(data, dump_magic, MIN(size, sizeof(dump_magic)));
}

uint32_t dump_header_unpack(const uint8_t header[DUMP_HEADER_SIZE])
{
	if (!dump_header_begins(header, DUMP_HEADER_SIZE) ||
	    !header_is_sealed(header, DUMP_HEADER_SIZE))
		return 0;
	return le_get(header + sizeof(dump_magic), 4);
}

void block_pack(const struct block *block, uint8_t header[BLOCK_HEADER_SIZE])
{
	le_put(header, le_get((const uint8_t *)BLOCK_MAGIC, BLOCK_MAGIC_SIZE), BLOCK_MAGIC_SIZE);
#define PUT(field, offset) le_put(header + (offset), block->field, sizeof(block->field));
	BLOCK_FIELDS(PUT)
	header_seal(header, BLOCK_HEADER_SIZE);
}

bool block_unpack(struct block *block, const uint8_t header[BLOCK_HEADER_SIZE])
{
	if (memcmp(header, BLOCK_MAGIC, BLOCK_MAGIC_SIZE) != 0 ||
	    !header_is_sealed(header, BLOCK_HEADER_SIZE))
		return false;
#define GET(field, offset) block->field = le_get(header + (offset), sizeof(block->field));
	BLOCK_FIELDS(GET)
	if (!(block->flags & BLOCK_DEFLATED) && block->stored_size != block->size)
		return false;
	return block->stored_size <= BLOCK_MAX_SIZE && block->size <= BLOCK_MAX_SIZE &&
	       block->records <= BLOCK_MAX_RECORDS && block->sequence <= EVENT_TIME_LIMIT &&
	       block->first >= -EVENT_TIME_LIMIT && block->first <= block->last &&
	       block->last <= EVENT_TIME_LIMIT;
}
