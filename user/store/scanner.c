// SPDX-License-Identifier: MIT
#include "store/scanner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

/* Reads grow with the offset, since many a dump is opened only for its first block. */
#define FIRST_READ 1024
#define READ_SIZE (128u << 10)
/* How far into a file with no header to look for a block, before calling it something else. */
#define SEARCH_LIMIT (1u << 20)

static size_t available(const struct scanner *scanner)
{
	return scanner->end - scanner->at;
}

/* Make @size bytes available. Gives 1, 0 if the file ends first, or a negative errno. */
static int fill(struct scanner *scanner, size_t size)
{
	if (available(scanner) >= size)
		return 1;
	if (scanner->at)
		memmove(scanner->buffer, scanner->buffer + scanner->at, available(scanner));
	scanner->end -= scanner->at;
	scanner->at = 0;
	while (scanner->end < size) {
		size_t step = MIN(scanner->input.offset + FIRST_READ, READ_SIZE);
		ssize_t got;

		/*
		 * Grow the buffer step by step, since a damaged header may claim a @size that the
		 * file does not have.
		 */
		if (array_reserve(scanner->buffer, scanner->capacity, scanner->end + step))
			return -ENOMEM;
		got = input_file_read(&scanner->input, scanner->buffer + scanner->end, step);
		if (got <= 0)
			return got;
		scanner->end += got;
	}
	return 1;
}

static void consume(struct scanner *scanner, size_t size)
{
	scanner->at += size;
	scanner->offset += size;
}

/* Count the bytes from @start to the current offset as damage. */
static void note_damage(struct scanner *scanner, uint64_t start)
{
	struct trace_damage *damage = &scanner->damage;

	if (start == scanner->offset)
		return;
	if (!damage->places)
		damage->first_offset = start;
	damage->places += !damage->places || start != scanner->damage_end;
	damage->bytes += scanner->offset - start;
	scanner->damage_end = scanner->offset;
	scanner->ends_in_damage = true;
}

static void skip_damage(struct scanner *scanner, size_t size)
{
	consume(scanner, size);
	note_damage(scanner, scanner->offset - size);
}

/* The distance to the first sound header in the buffer, or to where one could still begin. */
static size_t find_header(const struct scanner *scanner, struct block *block, bool *found)
{
	const uint8_t *start = scanner->buffer + scanner->at;
	size_t distance = 0;

	*found = false;
	for (; distance + BLOCK_HEADER_SIZE <= available(scanner); distance++) {
		*found = start[distance] == (uint8_t)BLOCK_MAGIC[0] &&
			 block_unpack(block, start + distance);
		if (*found)
			break;
	}
	return distance;
}

int scanner_start(struct scanner *scanner)
{
	int status = fill(scanner, DUMP_HEADER_SIZE);
	uint32_t version = status > 0 ? dump_header_unpack(scanner->buffer) : 0;
	struct block block;
	size_t distance;
	bool found;

	if (version) {
		consume(scanner, DUMP_HEADER_SIZE);
		return (int)MIN(version, INT32_MAX);
	}
	if (status > 0)
		status = fill(scanner, SEARCH_LIMIT);
	if (status < 0)
		return status;
	if (!available(scanner))
		return -ENODATA;
	distance = find_header(scanner, &block, &found);
	if (!found)
		return dump_header_begins(scanner->buffer, scanner->end) ? -EBADMSG : -EMEDIUMTYPE;
	skip_damage(scanner, distance);
	return block.version;
}

int scanner_next(struct scanner *scanner, struct block *block, const uint8_t **payload)
{
	int status;

	while ((status = fill(scanner, BLOCK_HEADER_SIZE)) > 0) {
		size_t size;
		bool found;

		skip_damage(scanner, find_header(scanner, block, &found));
		if (!found)
			continue;
		size = BLOCK_HEADER_SIZE + block->stored_size;
		status = fill(scanner, size);
		if (status <= 0)
			break;
		*payload = scanner->buffer + scanner->at + BLOCK_HEADER_SIZE;
		if (block_checksum(*payload, block->stored_size) == block->checksum) {
			scanner->block_offset = scanner->offset;
			scanner->ends_in_damage = false;
			consume(scanner, size);
			return 1;
		}
		/*
		 * Skip the whole block. Searching inside it for headers would take quadratic time
		 * on a file of nested headers.
		 */
		skip_damage(scanner, size);
	}
	if (!status)
		skip_damage(scanner, available(scanner));
	return status;
}

void scanner_seek(struct scanner *scanner, uint64_t offset)
{
	scanner->at = scanner->end = 0;
	scanner->input.offset = scanner->offset = offset;
}

void scanner_reject(struct scanner *scanner)
{
	note_damage(scanner, scanner->block_offset);
}

void scanner_release(struct scanner *scanner)
{
	free(scanner->buffer);
}
