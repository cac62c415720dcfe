/* SPDX-License-Identifier: MIT */
/* A queue of blocks, and the thread that compresses them and hands them to a sink. */
#ifndef STORE_SPOOL_H
#define STORE_SPOOL_H

#include "store/block_sink.h"
#include "store/encoder.h"

struct spool;

/* What a packed block is made from, beside its payload. */
struct block_label {
	struct block block;
	enum block_role role;
	uint64_t tally, weight;
};

/* Gives 0 or a negative errno. @sink stays the caller's, and outlives the spool. */
int spool_open(struct spool **spool, struct block_sink *sink, size_t backlog);

void spool_set_backlog(struct spool *spool, size_t backlog);

/* Whether less than the backlog is queued. With @wait, waits until that is so. */
bool spool_has_room(struct spool *spool, bool wait);

/*
 * Queue a block, room or not. Its payload is a copy of @count parts, at most ENCODER_PARTS, and its
 * sizes and checksum are filled in. Gives 0 or -ENOMEM.
 */
int spool_add(struct spool *spool, const struct block_label *label, const struct bytes *parts,
	      int count);

/* Have the thread take what has been queued. Blocks that go together then cost one wake-up. */
void spool_wake(struct spool *spool);

/* The negative errno of the write that failed, after which nothing more is written; or 0. */
int spool_status(struct spool *spool);

/* Write what is queued, free the spool, and give its last status. */
int spool_close(struct spool *spool);

#endif
