/* SPDX-License-Identifier: MIT */
/* Frees the ids of closed streams, so that a camera can reconnect under new names without end. */
#ifndef RECORD_STREAM_SWEEP_H
#define RECORD_STREAM_SWEEP_H

#include "record/event_chain.h"
#include "record/live.h"
#include "source/memory/memory_source.h"
#include "store/dump_writer.h"

/*
 * Call this between two passes. It does nothing until enough new names have come. @dump may be
 * NULL. Gives 0 or -ENOMEM.
 */
int stream_sweep(struct names *names, struct memory_source *memory, struct event_chain *chain,
		 struct live *live, struct dump_writer *dump);

#endif
