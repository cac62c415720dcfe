/* SPDX-License-Identifier: MIT */
/* The rows of a profile: finding them, adding to them, and turning them into figures. */
#ifndef PROFILE_STREAM_ROW_H
#define PROFILE_STREAM_ROW_H

#include <errno.h>

#include "profile/load.h"
#include "profile/state.h"

/* Catch up with the stages and streams that the names have gained. */
int stream_rows_follow_names(struct profile *profile);

/* A lineage_owner.add_site. */
int stream_row_add(void *profile, struct site *site);

/* The stream row of @event, which is added if it is new. Fails like site_look_up(). */
static inline int stream_row_find(struct profile *profile, const struct event *event,
				  struct stream_row **stream_row)
{
	struct site *site;
	int err = site_find(&profile->lineage, event, &site);

	*stream_row = stream_row_of(site);
	return err;
}

/*
 * Make room for one more frame in @timeline, which is the stream row's or its stage's. That frame
 * must still be on the row's list of frames, so that its begin is pinned.
 */
int timeline_make_room(struct profile *profile, struct stream_row *stream_row,
		       struct timeline *timeline);

/* Add a frame's end, and leave room for its busy time. */
static inline int timeline_add_end(struct profile *profile, struct stream_row *stream_row,
				   struct timeline *timeline, int64_t end)
{
	if (unlikely(ends_are_full(&timeline->ends) || busy_time_is_full(&timeline->busy)) &&
	    timeline_make_room(profile, stream_row, timeline))
		return -ENOMEM;
	ends_add(&timeline->ends, end);
	return 0;
}

static inline void stream_row_add_busy(struct stream_row *stream_row, int64_t begin, int64_t end)
{
	struct stage *stage = stream_row->stage;

	busy_time_append(&stream_row->timeline.busy, begin, end);
	if (stage->inflow.overlaps)
		busy_time_add(&stage->timeline.busy, begin, end);
	else
		busy_time_append(&stage->timeline.busy, begin, end);
}

/*
 * Like load_add_interval(), but quicker to find the share. Where each stream keeps to its thread,
 * that is the share of the row's last frame. With a thread pool, the CPU would mispredict such a
 * test most of the time, so the share comes from a cache.
 */
static inline int stream_row_add_interval(struct load *load, struct stream_row *stream_row,
					  const struct event *event, int64_t begin)
{
	struct share *share = stream_row->share;

	if (stream_row->stage->changes_threads) {
		share = *share_cached(load, event->stage, event->thread);
		if (unlikely(!share_is(share, stream_row, event->thread)))
			return load_add_interval(load, stream_row, event, begin);
		stream_row_take_share(stream_row, share);
	} else if (unlikely(!share || share->thread != event->thread)) {
		return load_add_interval(load, stream_row, event, begin);
	}
	if (unlikely(!share_extend(share, event, begin)))
		share_add_overlapping(share, event, begin);
	return 0;
}

/*
 * Add a frame's latency to the count, the sum and the extremes. The caller adds it to the
 * histogram.
 */
static inline void tally_add_latency(struct tally *tally, int64_t begin, int64_t end)
{
	tally->timed++;
	tally->latency_sum += (double)(end - begin);
	if (unlikely(end - begin < tally->minimum))
		tally->minimum = end - begin;
	if (unlikely(end - begin > tally->maximum))
		tally->maximum = end - begin;
	if (unlikely(begin < tally->first_begin))
		tally->first_begin = begin;
}

/* The frame that ends with @event has no latency, but counts for the busy time and the capacity. */
void stream_row_add_summed(struct stream_row *stream_row, const struct event *event);

/* A frame completed within the window. With @timed, it began at @begin and @waited so long. */
static inline int stream_row_complete(struct profile *profile, struct stream_row *stream_row,
				      bool timed, int64_t begin, int64_t waited,
				      const struct event *event)
{
	struct stage *stage = stream_row->stage;
	int64_t end = event->time;

	if (timeline_add_end(profile, stream_row, &stream_row->timeline, end) ||
	    timeline_add_end(profile, stream_row, &stage->timeline, end))
		return -ENOMEM;
	if (!timed) {
		if (stage->flags & STAGE_NET_LATENCY && event->flags & EVENT_UNTIMED)
			stream_row_add_summed(stream_row, event);
		return 0;
	}
	if (begin + waited < end && !(stage->flags & STAGE_OWN_TIME))
		stream_row_add_busy(stream_row, begin + waited, end);
	if (unlikely(begin < stream_row->tally.first_begin))
		stage->first_begin = MIN(stage->first_begin, begin);
	if (unlikely(end - begin >= SHORTEST_STUCK_SPAN) &&
	    stuck_spans_take_visit(&profile->stuck_spans, &profile->names->stages[event->stage],
				   begin, event))
		return -ENOMEM;
	if (unlikely(stage->flags & STAGE_NET_LATENCY) && event->kind == EVENT_END &&
	    event->work > 0 && event->work < end - begin)
		end = begin + event->work;
	tally_add_latency(&stream_row->tally, begin, end);
	return histogram_queue_add(&profile->latencies, &stream_row->tally.latencies, end - begin);
}

/* Take an EVENT_OPEN or an EVENT_PACKET_LOSS. Fails like stream_row_find(). */
int stream_rows_note(struct profile *profile, const struct event *event);

/* After an EVENT_CLOSE, the stages no longer expect frames of that opening. */
void stream_rows_close(struct profile *profile, const struct event *event);

void stream_row_figures(const struct profile *profile, const struct stream_row *stream_row,
			struct figures *figures);

/*
 * The figures for frames that belong to no single stage, such as a path's. They have no busy time.
 */
void tally_figures(const struct tally *tally, const struct ends *ends, struct figures *figures);

/* How a stage spent its time, in ns. All zero if no frame has a latency. */
struct stage_times {
	int64_t first_begin, last_end;
	double busy;
	double latency_sum;
};

int stage_figures(const struct profile *profile, const struct stage *stage, struct figures *figures,
		  struct stage_times *times);

/* Take a pause out of the rates, by moving what came before it later by its @length. */
void stage_pause(struct stage *stage, int64_t length);

/* Gives 0 or -ENOMEM. */
int tally_merge(struct tally *into, const struct tally *from);

/* Free what the row points to. The row's own memory belongs to the lineage. */
void stream_row_release(struct profile *profile, struct stream_row *stream_row);
void stream_rows_release(struct profile *profile);

#endif
