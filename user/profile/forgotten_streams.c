// SPDX-License-Identifier: MIT
#include "profile/forgotten_streams.h"

#include <errno.h>
#include <stdlib.h>

#include "lineage/site_sweep.h"
#include "profile/stream_row.h"
#include "profile/path_tally.h"
#include "profile/stack_tally.h"
#include "profile/silence.h"

static int stream_row_inherit(struct stream_row *heir, const struct stream_row *stream_row)
{
	struct tally counts = stream_row->tally;

	heir->inherited = heir->inherited ?: calloc(1, sizeof(*heir->inherited));
	if (!heir->inherited)
		return -ENOMEM;
	heir->logged.frames += stream_row->logged.frames;
	heir->logged.drops += stream_row->logged.drops;
	counts.latencies = (struct histogram){ 0 };
	return tally_merge(heir->inherited, &counts) ?:
						       tally_merge(&heir->tally, &stream_row->tally);
}

/*
 * A finding names a thread's stream only if the thread worked for no other. Once that stream is
 * forgotten, there is none to name.
 */
static void shares_forget(struct profile *profile)
{
	struct share *share;

	table_for_each(&profile->load.shares, share)
		share->one_stream &= !!table_get(&share->stage->stream_rows, share->stream);
}

int forgotten_streams_take(struct profile *profile, const struct event *events, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = lineage_forget(&profile->lineage, &events[i]);
	for (struct site *site = profile->lineage.forgotten; site; site = site->next_of_stream) {
		struct stream_row *stream_row = stream_row_of(site);

		err = err ?: stream_row_inherit(stream_row_of(site->heir), stream_row);
		table_remove(&stream_row->stage->stream_rows, stream_row->stream);
		stream_row_release(profile, stream_row);
	}
	for (size_t i = 0; profile->stacks && i < count; i++)
		stack_tally_forget(profile->stacks, &events[i]);
	shares_forget(profile);
	silences_forget(profile);
	err = path_tallies_forget(profile->paths) ?: err;
	lineage_purge(&profile->lineage);
	return err;
}
