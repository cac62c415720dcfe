// SPDX-License-Identifier: MIT
/*
 * Only the library's streams are transient. Everything that can hold the id of one, from the source
 * to the dump's writer, is asked here. A new holder must be too, or it would get another's name.
 */
#include "record/stream_sweep.h"

#include <errno.h>
#include <stdlib.h>

#define SWEEP_PERIOD 256 /* in new names */

int stream_sweep(struct names *names, struct memory_source *memory, struct event_chain *chain,
		 struct live *live, struct dump_writer *dump)
{
	struct stream_set used = { .size = names->stream_count };
	int result;

	if (names->fresh_streams < SWEEP_PERIOD)
		return 0;
	used.has = calloc(used.size, sizeof(*used.has));
	if (!used.has)
		return -ENOMEM;
	memory_source_mark_streams(memory, &used);
	event_chain_mark_streams(chain, &used);
	live_mark_streams(live, &used);
	if (dump)
		dump_writer_mark_streams(dump, &used);
	result = names_sweep(names, &used);
	free(used.has);
	return result;
}
