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

/*
 * Counts that the row took over from forgotten streams are left out, since the caller has already
 * seen them in those streams' own rows.
 */
static struct row_counts stream_row_counts(const struct profile *profile,
					   const struct stream_row *stream_row, bool open)
{
	struct row_counts row = tally_counts(&stream_row->tally);

	row.stage = stream_row->stage_id;
	row.stream = stream_row->stream;
	if (stream_row->inherited) {
		struct row_counts inherited = tally_counts(stream_row->inherited);

		for (size_t i = 0; i < ROW_TOTALS; i++)
			row.totals[i] -= inherited.totals[i];
	}
	for (uint32_t i = open ? stream_row->site.open.head : 0; i;
	     i = profile->lineage.frames.pool[i].next)
		++*(frame_crossed_gap(&profile->lineage, &profile->lineage.frames.pool[i]) ?
			    &row.unknown :
			    &row.ongoing);
	return row;
}

void peek_rows(const struct profile *profile, bool open, row_handler *handler, void *context)
{
	const struct stream_row *stream_row;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->stream_rows, stream_row) {
			struct row_counts row = stream_row_counts(profile, stream_row, open);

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
		struct row_counts row = stream_row_counts(profile, stream_row_of(site), false);

		handler(context, &row);
	}
}

double peek_busy(const struct profile *profile, uint32_t id)
{
	const struct stage *stage = profile->stages[id];
	const struct stream_row *stream_row;
	double work = 0;

	if (!(stage->flags & STAGE_OWN_TIME))
		return (double)busy_time_length(&stage->timeline.busy);
	table_for_each(&stage->stream_rows, stream_row)
		work += stream_row->tally.work;
	return work;
}

size_t peek_expected(const struct profile *profile, struct event *opens, size_t room)
{
	const struct stream_row *stream_row;
	size_t count = 0;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->stream_rows, stream_row)
			if (stream_row->expected.now && count < room)
				opens[count++] =
					(struct event){ .time = stream_row->expected.since,
							.stage = stream_row->stage_id,
							.stream = stream_row->stream,
							.opening = stream_row->expected.opening,
							.kind = EVENT_OPEN,
							.flags = EVENT_CARRIED };
	return count;
}

static size_t stream_row_open_frames(const struct profile *profile,
				     const struct stream_row *stream_row, struct event *begins,
				     size_t room)
{
	size_t count = 0;

	for (uint32_t i = stream_row->site.open.tail; i && count < room;
	     i = profile->lineage.frames.pool[i].previous) {
		const struct frame *frame = &profile->lineage.frames.pool[i];

		/*
		 * Stop at a frame that was open during a loss of events. Its fate is unknown, but a
		 * profile that has not seen the loss would count it as dropped. The same holds for
		 * all older frames.
		 */
		if (frame_crossed_gap(&profile->lineage, frame))
			break;
		begins[count] = (struct event){ .time = frame->begin,
						.key = frame->key,
						.arg = (int64_t)count,
						.stage = stream_row->stage->id,
						.stream = stream_row->stream,
						.thread = frame->thread,
						.opening = frame->opening,
						.kind = EVENT_BEGIN,
						.flags = EVENT_CARRIED };
		count++;
	}
	return count;
}

/*
 * During the sort, @arg is a frame's position in its row, counted from the newest. That keeps
 * frames with equal times in their order.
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
	const struct stream_row *stream_row;
	size_t count = 0;

	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->stream_rows, stream_row)
			count += stream_row_open_frames(profile, stream_row, begins + count,
							MIN(share, room - count));
	qsort(begins, count, sizeof(*begins), by_time);
	for (size_t i = 0; i < count; i++)
		begins[i].arg = 0;
	return count;
}
