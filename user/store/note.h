/* SPDX-License-Identifier: MIT */
/* The payload of a start, clock or end block: the wall-clock time, then keys and values. */
#ifndef STORE_NOTE_H
#define STORE_NOTE_H

#include "model/trace.h"
#include "store/bytes.h"

/* Without @info, only the time is stored. */
void note_encode(struct bytes *out, int64_t wall, const struct trace_info *info);

/* Copy the values of the known keys into @info. False if the payload is malformed. */
bool note_decode(struct cursor in, int64_t *wall, struct trace_info *info);

#endif
