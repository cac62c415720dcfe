/* SPDX-License-Identifier: MIT */
/* The headers of a dump and of its blocks. docs/reference/dump-format.md specifies them. */
#ifndef STORE_BLOCK_H
#define STORE_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DUMP_VERSION 1
#define DUMP_HEADER_SIZE 16

#define BLOCK_MAGIC "\xd7\x42\x4c\x4b"
#define BLOCK_MAGIC_SIZE 4
#define BLOCK_HEADER_SIZE 64
#define BLOCK_MAX_RECORDS 65535
/*
 * The limit on a payload, both compressed and inflated. It has room for the largest number of names
 * at their longest, together with the largest number of events.
 */
#define BLOCK_MAX_SIZE (24u << 20)

enum block_type {
	BLOCK_START = 1,
	BLOCK_EVENTS = 2,
	BLOCK_CLOCK = 3,
	BLOCK_END = 4,
	BLOCK_REACH = 5,
};

enum block_flag {
	BLOCK_DEFLATED = 1 << 0,
	/* A reader that does not know the type must refuse the dump, and not skip the block. */
	BLOCK_ESSENTIAL = 1 << 1,
	/*
	 * It has names that are new or changed, which a reader needs even if it skips the events.
	 */
	BLOCK_NEWS = 1 << 2,
	/* It has an EVENT_OPEN, or a close that may end one. These bear on every later window. */
	BLOCK_OPENINGS = 1 << 3,
};

struct block {
	uint8_t version;
	uint8_t type;
	uint16_t flags;
	uint32_t recording; /* tells this dump's blocks from those of another */
	uint32_t stored_size;
	uint32_t size;
	uint32_t records; /* events of every kind */
	uint64_t sequence; /* the records in all earlier blocks */
	uint64_t tally; /* the begins, ends and drops in them, and those that their gaps count */
	int64_t first, last; /* the least and the greatest time */
	uint32_t checksum; /* of the stored payload */
};

void dump_header_pack(uint8_t header[DUMP_HEADER_SIZE]);

/* The format's version, or 0 if this is no sound header. */
uint32_t dump_header_unpack(const uint8_t header[DUMP_HEADER_SIZE]);

/* Whether @size bytes, at least one, are how a dump begins. */
bool dump_header_begins(const uint8_t *data, size_t size);

void block_pack(const struct block *block, uint8_t header[BLOCK_HEADER_SIZE]);

/* False unless the header is sound and within the limits. */
bool block_unpack(struct block *block, const uint8_t header[BLOCK_HEADER_SIZE]);

uint32_t block_checksum(const uint8_t *data, size_t size);

#endif
