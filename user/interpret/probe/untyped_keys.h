/* SPDX-License-Identifier: MIT */
/*
 * A key of unknown type is read as 64 bits. If it is really an int, its upper half is rubbish, and
 * may differ between a frame's two points. So an end that equals no open begin belongs to the open
 * begin with the same lower half.
 */
#ifndef INTERPRET_PROBE_UNTYPED_KEYS_H
#define INTERPRET_PROBE_UNTYPED_KEYS_H

#include "base/list.h"
#include "model/event_queue.h"

/* Zero it to start. */
struct untyped_keys {
	struct list open; /* oldest first */
	struct table by_whole, by_half;
};

/* Remember the key of @begin. Gives 0 or -ENOMEM. */
int untyped_keys_begin(struct untyped_keys *keys, const struct event *begin, bool untyped);

/*
 * Forget the begin of @end. Gives true if only the lower halves of their keys agree, and one of the
 * two is @untyped. @end then gets the begin's key.
 */
bool untyped_keys_end(struct untyped_keys *keys, struct event *end, bool untyped);

void untyped_keys_release(struct untyped_keys *keys);

#endif
