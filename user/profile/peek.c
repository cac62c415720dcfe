// SPDX-License-Identifier: MIT
#include "profile/peek.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "profile/state.h"

static struct row_counts tally_counts(const struct tally *tally)
{
	struct row_counts row = { .completed = tally->fates[FRAME_COMPLETED],
				  .dropped = tally->fates[FRAME_DROPPED] + tally->late,
				  .late = tally->late,
				  .unknown = tally->fates[FRAME_UNKNOWN],
				  .repeated = tally->repeated };

	memcpy(row.losses, tally->losses, sizeof(row.losses));
	row.losses[CAUSE_UNKNOWN].frames = 0;
	return row;
}

/* What a row has inherited was seen in the rows that it came from. */
static struct row_counts lane_counts(const struct profile *profile, const struct lane *lane,
				     bool open)
{
	struct row_counts row = tally_counts(&lane->tally);

	row.stage = lane->stage_id;
	row.stream = lane->stream;
	if (lane->inherited) {
		struct row_counts inherited = tally_counts(lane->inherited);

		for (size_t i = 0; i < ROW_TOTALS; i++)
			row.totals[i] -= inherited.totals[i];
	}
	for (uint32_t i = open ? lane->site.open.head : 0; i;
	     i = profile->lineage.frames.pool[i].next)
		++*(frame_crossed_gap(&profile->lineage, &profile->lineage.frames.pool[i]) ?
			    &row.unknown :
			    &row.ongoing);
	return row;
}

void peek_rows(const struct profile *profile, bool open, row_handler *handler, void *context)
{
	const struct lane *lane;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->lanes, lane) {
			struct row_counts row = lane_counts(profile, lane, open);

			handler(context, &row);
		}
}

void peek_stream(const struct profile *profile, uint32_t stream, row_handler *handler,
		 void *context)
{
	if (stream >= profile->lineage.stream_count)
		return;
	for (const struct site *site = profile->lineage.streams[stream].sites; site;
	     site = site->next_of_stream) {
		struct row_counts row = lane_counts(profile, lane_of(site), false);

		handler(context, &row);
	}
}

double peek_busy(const struct profile *profile, uint32_t id)
{
	const struct stage *stage = profile->stages[id];
	const struct lane *lane;
	double work = 0;

	if (!(stage->flags & STAGE_OWN_TIME))
		return (double)busy_time_length(&stage->timeline.busy);
	table_for_each(&stage->lanes, lane)
		work += lane->tally.work;
	return work;
}

size_t peek_expected(const struct profile *profile, struct event *opens, size_t room)
{
	const struct lane *lane;
	size_t count = 0;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->lanes, lane)
			if (lane->expected.now && count < room)
				opens[count++] = (struct event){ .time = lane->expected.since,
								 .stage = lane->stage_id,
								 .stream = lane->stream,
								 .opening = lane->expected.opening,
								 .kind = EVENT_OPEN,
								 .flags = EVENT_CARRIED };
	return count;
}

static size_t lane_open_frames(const struct profile *profile, const struct lane *lane,
			       struct event *begins, size_t room)
{
	size_t count = 0;

	for (uint32_t i = lane->site.open.tail; i && count < room;
	     i = profile->lineage.frames.pool[i].previous) {
		const struct frame *frame = &profile->lineage.frames.pool[i];

		/*
		 * Without its gap, an unknown frame would come to look dropped. So would all older.
		 */
		if (frame_crossed_gap(&profile->lineage, frame))
			break;
		begins[count] = (struct event){ .time = frame->begin,
						.key = frame->key,
						.arg = (int64_t)count,
						.stage = lane->stage->id,
						.stream = lane->stream,
						.thread = frame->thread,
						.opening = frame->opening,
						.kind = EVENT_BEGIN,
						.flags = EVENT_CARRIED };
		count++;
	}
	return count;
}

/*
 * Until they are sorted, @arg counts from a row's newest frame, to keep the order of equal times.
 */
static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return a->time != b->time ? (a->time > b->time ? 1 : -1) : (int)(b->arg - a->arg);
}

size_t peek_open_frames(const struct profile *profile, struct event *begins, size_t room)
{
	size_t share = profile->lineage.open_count > room ?
			       MAX(room / profile->lineage.sites.count, 1) :
			       room;
	const struct lane *lane;
	size_t count = 0;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->lanes, lane)
			count += lane_open_frames(profile, lane, begins + count,
						  MIN(share, room - count));
	qsort(begins, count, sizeof(*begins), by_time);
	for (size_t i = 0; i < count; i++)
		begins[i].arg = 0;
	return count;
}
