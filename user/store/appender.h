/* SPDX-License-Identifier: MIT */
/*
 * Appends whole blocks to a dump, or to one slice after another, and numbers their records. A block
 * that is left out leaves a hole in the numbers, which a reader turns into a counted gap.
 */
#ifndef STORE_APPENDER_H
#define STORE_APPENDER_H

#include <errno.h>

#include "store/block_sink.h"

/* All zeroes but @fd and @status is a new one. */
struct appender {
	int fd;
	struct sink_status *status; /* NULL if a full disk is a failure */
	uint64_t sequence, tally; /* after the last block that was written */
	uint64_t carried; /* the records that the writer's own numbers leave out */
};

static inline bool is_lack_of_room(int code)
{
	return code == -ENOSPC || code == -EDQUOT;
}

/* The bytes that appender_write() writes. */
size_t appender_size(const struct packed_block *packed);

/* A start block goes after the dump's header. A failure leaves a regular file as it was. */
int appender_write(struct appender *appender, struct packed_block *packed);

/*
 * Account for the @result of writing @packed, and free it. Returns 0 if the recording can go on, or
 * else the error. If the appender has a status, a full disk is noted there and is not fatal.
 */
int appender_settle(struct appender *appender, struct packed_block *packed, int result);

int appender_sync(const struct appender *appender);

#endif
