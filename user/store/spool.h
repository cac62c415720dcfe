/* SPDX-License-Identifier: MIT */
/* A queue of blocks, and the thread that compresses them and writes them to a dump. */
#ifndef STORE_SPOOL_H
#define STORE_SPOOL_H

#include "store/block.h"
#include "store/encoder.h"

struct spool;

/* Gives 0 or a negative errno. The dump's header is written first. */
int spool_open(struct spool **spool, int fd, size_t backlog);

/* Whether less than the backlog is queued. With @wait, waits until that is so. */
bool spool_has_room(struct spool *spool, bool wait);

/*
 * Queue a block, room or not. Its payload is a copy of @count parts, at most ENCODER_PARTS, and its
 * sizes and checksum are filled in. Gives 0 or -ENOMEM.
 */
int spool_add(struct spool *spool, const struct block *block, const struct bytes *parts, int count);

/* The negative errno of the write that failed, after which nothing more is written; or 0. */
int spool_status(struct spool *spool);

/* Write and sync what is queued, free the spool, and give its last status. */
int spool_close(struct spool *spool);

#endif
