// SPDX-License-Identifier: MIT
/*
 * Only the library's streams have ids that can be freed. Every part that can hold such an id, from
 * the source to the dump's writer, is asked here to mark those that it uses. Any new holder must be
 * added too, or its id could be reused for another stream.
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
