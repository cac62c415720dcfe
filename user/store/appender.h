/* SPDX-License-Identifier: MIT */
/*
 * Appends whole blocks to a dump, or to one slice after another, and numbers their records. A block
 * that is left out makes the numbers jump, and a reader turns the jump into a gap with a count of
 * lost events.
 */
#ifndef STORE_APPENDER_H
#define STORE_APPENDER_H

#include <errno.h>

#include "store/block_sink.h"

/* To initialize, set @fd and @status and zero the rest. */
struct appender {
	int fd;
	struct sink_status *status; /* NULL if a full disk is a failure */
	uint64_t sequence, tally; /* after the last block that was written */
	uint64_t carried; /* carried records written; the writer's numbers leave these out */
};

static inline bool is_lack_of_room(int code)
{
	return code == -ENOSPC || code == -EDQUOT;
}

/* The bytes that appender_write() writes. */
size_t appender_size(const struct packed_block *packed);

/*
 * Write one block. Before a start block, it also writes the dump's header. If the disk is full, a
 * regular file is left as it was.
 */
int appender_write(struct appender *appender, struct packed_block *packed);

/*
 * Account for the @result of writing @packed, and free it. Returns 0 if the recording can go on, or
 * else the error. If the appender has a status, a full disk is noted there and is not fatal.
 */
int appender_settle(struct appender *appender, struct packed_block *packed, int result);

int appender_sync(const struct appender *appender);

#endif
