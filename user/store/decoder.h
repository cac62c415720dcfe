/* SPDX-License-Identifier: MIT */
/* Turns one block's columns back into events, trusting nothing in them. */
#ifndef STORE_DECODER_H
#define STORE_DECODER_H

#include "model/event.h"
#include "model/names.h"
#include "store/block.h"

/* Counts of a block's records so far. */
struct decoder_totals {
	uint32_t left; /* still to decode */
	uint32_t sound; /* yielded or foreign */
	uint32_t foreign; /* of a kind that a later version added */
	uint64_t tally; /* of the sound ones */
};

struct decoder;

/* NULL when out of memory. free() undoes it. */
struct decoder *decoder_new(void);

/* Add the block's names to @names. @payload must last. Gives 0, -ENOMEM or -EBADMSG. */
int decoder_start(struct decoder *decoder, const struct block *block, const uint8_t *payload,
		  struct names *names);

/*
 * Decode up to @room more records and add them to @totals. Gives the number of events, which leaves
 * out the foreign ones and those that break the rules in model/event.h.
 */
size_t decoder_next(struct decoder *decoder, struct event *events, size_t room,
		    struct decoder_totals *totals);

/*
 * Whether an event from outside, whose time is in range, keeps its kind's rules. It may correct the
 * event, as by replacing a reason that this version does not know.
 */
bool event_check(struct event *event);

#endif
