/* SPDX-License-Identifier: MIT */
/*
 * The source of EVENT_WAIT and EVENT_USAGE. It reads the wait table of each process that has one,
 * and twice a second looks at every thread through /proc, which takes no privilege.
 */
#ifndef SOURCE_WAITS_WAIT_SOURCE_H
#define SOURCE_WAITS_WAIT_SOURCE_H

#include "source/memory/memory_source.h"
#include "source/sample/sample_source.h"

/*
 * If the command was @launched by us, processes with neither a table nor a region in @memory are
 * left alone: they are the shells and wrappers around the program. NULL when out of memory.
 */
struct source *wait_source_new(struct process_lister lister, const struct memory_source *memory,
			       bool launched);

#endif
