/* SPDX-License-Identifier: MIT */
/* Finds the sound blocks in a dump, from a file or a pipe, and notes what lies between them. */
#ifndef STORE_SCANNER_H
#define STORE_SCANNER_H

#include "base/input_file.h"
#include "model/trace.h"
#include "store/block.h"

/* To initialize, set @input and zero the rest. */
struct scanner {
	struct input_file input;
	uint8_t *buffer;
	size_t capacity, at, end;
	uint64_t offset; /* in the dump, of @at */
	uint64_t block_offset; /* of the last block that was given */
	struct trace_damage damage;
	uint64_t damage_end;
	bool ends_in_damage;
};

/*
 * Go past the dump's header, or if that is damaged to a block soon after. Gives the format's
 * version, or a negative errno: -ENODATA for an empty file, -EBADMSG for a dump that ends within
 * its header, and -EMEDIUMTYPE for what is no dump.
 */
int scanner_start(struct scanner *scanner);

/*
 * The next block whose checksums are right, and its stored payload, which lasts until the next
 * call. Gives 1, 0 at the end, or a negative errno.
 */
int scanner_next(struct scanner *scanner, struct block *block, const uint8_t **payload);

/* Go on from @offset, in a file that can seek. */
void scanner_seek(struct scanner *scanner, uint64_t offset);

/* Count the last block as damage after all. */
void scanner_reject(struct scanner *scanner);

void scanner_release(struct scanner *scanner);

#endif
