/* SPDX-License-Identifier: MIT */
/*
 * Where a dump writer's blocks end up: one file, a directory of slices, or a flight recorder. Once
 * the writer has it, only the writer's thread calls it, so it may wait for a disk.
 */
#ifndef STORE_BLOCK_SINK_H
#define STORE_BLOCK_SINK_H

#include <stdatomic.h>

#include "base/list.h"
#include "base/memory_budget.h"
#include "store/block.h"
#include "store/dump_directory.h"

enum block_role {
	ROLE_PLAIN,
	/*
	 * Follows a start block, and repeats the load-phase spans and the open frames. Its records
	 * have no sequence numbers yet.
	 */
	ROLE_CARRIED,
	/* A clock block, at which a flight recorder writes out what it holds. */
	ROLE_TRIGGER,
	/* A start block after events that were left out on purpose, and so are no loss. */
	ROLE_FRESH,
};

/* A compressed block. Whoever is handed one frees it. */
struct packed_block {
	struct list_link link;
	struct block block;
	enum block_role role;
	uint64_t tally; /* what it adds to the tally of later blocks */
	uint64_t weight; /* its begins, ends and drops */
	/* Room for the dump's header and the block's, and then the payload. */
	uint8_t data[];
};

#define PACKED_HEADROOM (DUMP_HEADER_SIZE + BLOCK_HEADER_SIZE)

/* Written by the writer's thread, and read by any. */
struct sink_status {
	_Atomic uint64_t lost; /* the begins, ends and drops that found no room */
	_Atomic uint64_t files; /* those made in a directory */
	_Atomic int64_t capacity; /* see dump_series_capacity(); zero until it is known */
	atomic_bool deleted_for_disk; /* the disk was full before the limit was reached */
	atomic_int trouble; /* why the latest events found no room, as a negative errno; or 0 */
};

struct block_sink {
	/* Gives 0, or the negative errno that ends the recording. */
	int (*put)(struct block_sink *sink, struct packed_block *packed);
	/*
	 * Only in a sink for a directory: write the blocks that wait for room, if there is room
	 * now. Fails like @put.
	 */
	int (*retry)(struct block_sink *sink);
	/* Sync and free it. Fails likewise. */
	int (*close)(struct block_sink *sink);
};

/*
 * @fd stays the caller's. With @status, a full disk costs only the blocks that do not fit, which
 * are counted there. NULL when out of memory.
 */
struct block_sink *file_sink_new(int fd, struct sink_status *status);

#define SLICES_MIN_LIMIT (1LL << 20)

/*
 * A sink that writes one file in @series from each start block to the next end block. If the disk
 * is full and there is nothing left to delete, blocks are lost. With a @flight_budget they first
 * wait in memory, up to half of the directory's @limit. NULL when out of memory.
 */
struct block_sink *slice_sink_new(struct dump_series *series, int64_t limit,
				  const struct memory_budget *flight_budget,
				  struct sink_status *status);

/*
 * A sink that holds the last @length ns of blocks in memory, within @budget and half of @limit. At
 * a trigger it passes them to @slices, and then every new block up to the next end block. It owns
 * @slices. NULL when out of memory.
 */
struct block_sink *flight_sink_new(struct block_sink *slices, int64_t length, int64_t limit,
				   const struct memory_budget *budget);

#endif
