// SPDX-License-Identifier: MIT
/*
 * Only the library's streams are transient. Everything that can hold the id of one, from the source
 * to the dump's writer, is asked here. A new holder must be too, or it would get another's name.
 */
#include "record/stream_sweep.h"

#include <errno.h>
#include <stdlib.h>

#include "record/session.h"

#define SWEEP_PERIOD 256 /* in new names */

int stream_sweep(struct session *session)
{
	struct stream_set used = { .size = session->names.stream_count };
	int result;

	if (session->names.fresh_streams < SWEEP_PERIOD)
		return 0;
	used.has = calloc(used.size, sizeof(*used.has));
	if (!used.has)
		return -ENOMEM;
	memory_source_mark_streams(session->sources.memory, &used);
	event_chain_mark_streams(&session->chain, &used);
	live_mark_streams(&session->live, &used);
	if (session->archive.dump)
		dump_writer_mark_streams(session->archive.dump, &used);
	result = names_sweep(&session->names, &used);
	free(used.has);
	return result;
}
