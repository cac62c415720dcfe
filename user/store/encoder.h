/* SPDX-License-Identifier: MIT */
/* Turns one block's events into columns. */
#ifndef STORE_ENCODER_H
#define STORE_ENCODER_H

#include "store/columns.h"
#include "store/block_names.h"

#define ENCODER_MAX_EVENTS 32768
/* The directory of the columns, then each of them. */
#define ENCODER_PARTS (1 + COLUMN_COUNT)

struct encoder;

/* NULL when out of memory. */
struct encoder *encoder_new(void);
void encoder_free(struct encoder *encoder);

/*
 * Gives the parts of the payload, which last until the next call, or NULL when out of memory.
 * The first event's time is stored as its distance from @base.
 */
const struct bytes *encoder_run(struct encoder *encoder, struct block_names *listing,
				const struct event *events, size_t count, int64_t base);

#endif
