// SPDX-License-Identifier: MIT
#include "profile/stream_row.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/*
 * Spans can be reported in any order, so their rows keep a longer history to sort them into: up to
 * HISTORY_LENGTH entries each, within HISTORY_BYTES for the whole profile. A short history may
 * exceed that budget by HISTORY_STEP for each halving of the length, so that the first rows cannot
 * leave the later ones with nothing.
 */
#define HISTORY_LENGTH 8192
#define HISTORY_BYTES (10U << 20)
#define HISTORY_STEP (2U << 20)
/*
 * Rows without spans may grow to BUSY_LENGTH entries, within a budget of BUSY_BYTES, so that they
 * are compacted less often.
 */
#define BUSY_LENGTH 64
#define BUSY_BYTES (1U << 20)

/* A busy time that may be further off than this gives no figure. */
#define BUSY_TOLERANCE 0.01

/*
 * Extra room when a whole stage's timeline is compacted. There are few of those, and each gets many
 * frames, so it is worth compacting them less often.
 */
#define STAGE_ROOM 256

#define CACHE_LINE 64
/* Prefetch at most this many bytes. After that, the CPU's own prefetcher has taken over. */
#define MAX_FETCHED ((size_t)2048)

/* A stage that is seen to work this much has too little time left for unseen work to matter. */
#define SEEN_UTILIZATION 0.9

static void stage_follow_vertex(struct stage *stage, const struct vertex *vertex)
{
	stage->flags = vertex->flags;
	stage->domain = vertex->domain;
	stage->origin = vertex->origin;
	stage->is_queue = vertex->is_queue;
	stage->is_step = vertex->is_step;
	/* A device's stages run on its engines, so their time is no thread's work. */
	stage->occupies_thread = stage->is_step && !stage->is_queue &&
				 !(stage->flags & STAGE_OWN_TIME) && stage->domain != DOMAIN_MODULE;
}

int stream_rows_follow_names(struct profile *profile)
{
	const struct names *names = profile->names;
	size_t stale = profile->revision == names->revision ? profile->stage_count : 0;

	if (lineage_follow_names(&profile->lineage) ||
	    array_reserve(profile->stages, profile->stage_capacity, names->stage_count))
		return -ENOMEM;
	for (; stale < names->stage_count; stale++) {
		if (stale == profile->stage_count &&
		    (names->stages[stale].flags & (STAGE_NESTED | STAGE_GAUGE)) == STAGE_NESTED) {
			profile->stages[profile->stage_count++] = &profile->nested_stage;
			profile->nested_stage.flags = STAGE_NESTED | STAGE_TRACKED;
			profile->nested_stage.first_time = profile->nested_stage.first_begin =
				INT64_MAX;
		} else if (stale == profile->stage_count) {
			struct stage *stage = calloc(1, sizeof(*stage));

			if (!stage)
				return -ENOMEM;
			stage->id = stale;
			stage->first_time = stage->first_begin = INT64_MAX;
			profile->stages[profile->stage_count++] = stage;
		}
		if (profile->stages[stale] != &profile->nested_stage)
			stage_follow_vertex(profile->stages[stale],
					    profile->lineage.graph.vertices[stale]);
	}
	profile->revision = names->revision;
	return 0;
}

int stream_row_add(void *context, struct site *site)
{
	const struct profile *profile = context;
	struct stream_row *stream_row = stream_row_of(site);

	stream_row->stage = profile->stages[site->stage];
	stream_row->stage_id = site->stage;
	stream_row->stream = site->stream;
	stream_row->tally = TALLY_EMPTY;
	return table_put(&stream_row->stage->stream_rows, site->stream, stream_row);
}

int stream_rows_note(struct profile *profile, const struct event *event)
{
	struct stream_row *stream_row;
	int err;

	if (event->time > profile->window.to ||
	    (event->kind == EVENT_PACKET_LOSS && event->time <= profile->window.from))
		return 0;
	err = stream_row_find(profile, event, &stream_row);
	if (err)
		return err;
	if (event->kind == EVENT_PACKET_LOSS) {
		stream_row->tally.losses[event_cause(event)].packets += event->packets;
		stage_note_loss(stream_row->stage, event->time);
		return 0;
	}
	if (!stream_row->expected.now)
		stream_row->expected.since = event->time;
	stream_row->expected.opening = event->opening;
	stream_row->expected.now = stream_row->expected.in_window = true;
	return 0;
}

void stream_rows_close(struct profile *profile, const struct event *event)
{
	for (const struct site *site = profile->lineage.streams[event->stream].sites; site;
	     site = site->next_of_stream) {
		struct stream_row *stream_row = stream_row_of(site);

		if (stream_row->stage->origin != event->origin || !stream_row->expected.now ||
		    stream_row->expected.opening != event->opening)
			continue;
		stream_row->expected.now = false;
		stream_row->expected.in_window = event->time > profile->window.from;
	}
}

/* Whether an array of @capacity entries of @size may double rather than forget. */
static bool history_may_grow(struct profile *profile, const struct stage *stage,
			     struct timeline *timeline, size_t capacity, size_t size)
{
	size_t allowance = stage->has_spans ? HISTORY_BYTES : BUSY_BYTES;

	if (!capacity || capacity >= (stage->has_spans ? HISTORY_LENGTH : BUSY_LENGTH))
		return false;
	for (size_t length = 2 * capacity; stage->has_spans && length < HISTORY_LENGTH; length *= 2)
		allowance += HISTORY_STEP;
	if (profile->history_bytes + capacity * size > allowance)
		return false;
	profile->history_bytes += capacity * size;
	timeline->history_bytes += capacity * size;
	return true;
}

static size_t list_pin(const struct frames *frames, const struct frame_list *list,
		       struct busy_time *busy)
{
	for (uint32_t i = list->head; i; i = frames->pool[i].next)
		busy_time_pin(busy, frames->pool[i].begin);
	return list->count;
}

/*
 * Pin the begins of the row's open and missing frames. Returns their number plus one, as a measure
 * of the work.
 */
static size_t stream_row_pin(const struct profile *profile, const struct stream_row *stream_row,
			     struct busy_time *busy)
{
	return 1 + list_pin(&profile->lineage.frames, &stream_row->site.open, busy) +
	       list_pin(&profile->lineage.frames, &stream_row->site.missing, busy);
}

/* The older half of an array has left the cache. Its lines come sooner if asked for all at once. */
static void older_half_fetch(const void *array, size_t size)
{
	for (size_t offset = 0; offset < MIN(size / 2, MAX_FETCHED); offset += CACHE_LINE)
		__builtin_prefetch((const char *)array + offset);
}

int timeline_make_room(struct profile *profile, struct stream_row *stream_row,
		       struct timeline *timeline)
{
	struct busy_time *busy = &timeline->busy;
	struct ends *ends = &timeline->ends;
	struct stage *stage = stream_row->stage;
	size_t steps = 0;

	if (ends_are_full(ends))
		older_half_fetch(ends->recent, ends->count * sizeof(*ends->recent));
	if (busy_time_is_full(busy))
		older_half_fetch(busy->pieces, busy->count * sizeof(*busy->pieces));
	if (ends_are_full(ends) &&
	    (history_may_grow(profile, stage, timeline, ends->capacity, sizeof(*ends->recent)) ?
		     array_reserve(ends->recent, ends->capacity, ends->capacity + 1) :
		     ends_compact(ends)))
		return -ENOMEM;

	if (!busy_time_is_full(busy))
		return 0;
	if (history_may_grow(profile, stage, timeline, busy->capacity, sizeof(*busy->pieces)))
		return array_reserve(busy->pieces, busy->capacity, busy->capacity + 1);
	if (timeline == &stream_row->timeline) {
		steps = stream_row_pin(profile, stream_row, busy);
	} else {
		table_for_each(&stage->stream_rows, stream_row)
			steps += stream_row_pin(profile, stream_row, busy);
		steps += STAGE_ROOM;
	}
	/*
	 * Leave room in proportion to the work of pinning, so that the cost per frame is constant.
	 */
	return busy_time_compact(busy, steps / 2);
}

void stream_row_add_summed(struct stream_row *stream_row, const struct event *event)
{
	int64_t begin = time_shift(event->time, -MAX(event->work, 0));

	stream_row->tally.summed++;
	stream_row->tally.first_begin = MIN(stream_row->tally.first_begin, begin);
	stream_row->stage->first_begin = MIN(stream_row->stage->first_begin, begin);
}

void stage_pause(struct stage *stage, int64_t length)
{
	struct stream_row *stream_row;

	ends_pause(&stage->timeline.ends, length);
	inflow_pause(&stage->inflow, length);
	if (stage->first_begin != INT64_MAX)
		stage->first_begin = time_shift(stage->first_begin, length);
	table_for_each(&stage->stream_rows, stream_row) {
		ends_pause(&stream_row->timeline.ends, length);
		if (stream_row->tally.timed || stream_row->tally.summed)
			stream_row->tally.first_begin =
				time_shift(stream_row->tally.first_begin, length);
	}
}

/* The stream row's tally as it would be if the trace ended now. It shares the histogram. */
static struct tally stream_row_tally(const struct profile *profile,
				     const struct stream_row *stream_row)
{
	struct tally tally = stream_row->tally;

	for (uint32_t i = stream_row->site.open.head; i; i = profile->lineage.frames.pool[i].next) {
		const struct frame *frame = &profile->lineage.frames.pool[i];

		if (frame->begin <= profile->window.to)
			tally.fates[frame_crossed_gap(&profile->lineage, frame) ? FRAME_UNKNOWN :
										  FRAME_ONGOING]++;
	}
	return tally;
}

int tally_merge(struct tally *into, const struct tally *from)
{
	for (size_t i = 0; i < ARRAY_SIZE(into->fates); i++)
		into->fates[i] += from->fates[i];
	into->unmatched += from->unmatched;
	into->late += from->late;
	into->repeated += from->repeated;
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		into->losses[cause].frames += from->losses[cause].frames;
		into->losses[cause].packets += from->losses[cause].packets;
	}
	into->timed += from->timed;
	into->latency_sum += from->latency_sum;
	into->work += from->work;
	into->summed += from->summed;
	into->split.frames += from->split.frames;
	into->split.running += from->split.running;
	into->split.waiting += from->split.waiting;
	into->split.blocked += from->split.blocked;
	for (size_t i = 0; i < ARRAY_SIZE(into->cycles); i++) {
		into->cycles[i].frames += from->cycles[i].frames;
		into->cycles[i].sum += from->cycles[i].sum;
	}
	into->minimum = MIN(into->minimum, from->minimum);
	into->maximum = MAX(into->maximum, from->maximum);
	into->first_begin = MIN(into->first_begin, from->first_begin);
	return histogram_merge(&into->latencies, &from->latencies);
}

static double milliseconds(double ns)
{
	return ns / NS_PER_MS;
}

static double ratio(double dividend, double divisor)
{
	return divisor > 0 ? dividend / divisor : NAN;
}

static double tally_percentile(const struct tally *tally, unsigned int per_mille)
{
	uint64_t rank = (tally->timed * per_mille + 999) / 1000;
	int64_t value;

	if (!tally->timed)
		return NAN;
	if (rank == tally->timed)
		return milliseconds(tally->maximum);
	value = rank == 1 ? tally->minimum : histogram_value(&tally->latencies, rank);
	return milliseconds(MIN(MAX(value, tally->minimum), tally->maximum));
}

static struct stage_times row_times(const struct stage *stage, const struct tally *tally,
				    const struct timeline *timeline)
{
	if (!tally->timed && !tally->summed)
		return (struct stage_times){ 0 };
	return (struct stage_times){
		.first_begin = tally->first_begin,
		.last_end = ends_last(&timeline->ends),
		.busy = stage->flags & STAGE_OWN_TIME ? tally->work :
							(double)busy_time_length(&timeline->busy),
		.latency_sum = tally->latency_sum,
	};
}

static void row_losses(const struct tally *tally, struct figures *figures)
{
	memcpy(figures->losses, tally->losses, sizeof(figures->losses));
	figures->losses[CAUSE_UNKNOWN].frames = figures->dropped;
	for (int cause = CAUSE_UNKNOWN + 1; cause < CAUSE_COUNT; cause++)
		figures->losses[CAUSE_UNKNOWN].frames -= tally->losses[cause].frames;
}

/* Whether a thread's stages add up to more than it has, if each is measured over its own time. */
static bool worker_seems_overfull(const struct worker *worker)
{
	double sum = 0;

	for (const struct share *share = worker->shares; share; share = share->next) {
		const struct stage *stage = share->stage;

		if (stage->timeline.ends.count &&
		    stage->first_begin < ends_last(&stage->timeline.ends))
			sum += share->time /
			       (double)(ends_last(&stage->timeline.ends) - stage->first_begin);
	}
	return sum > 1;
}

/*
 * The time for which the stream row's thread was at work, if its stages would otherwise add up to
 * more than the thread, as when one starts late. Else zero: each is measured over its own time.
 */
static double stream_row_thread_time(const struct stream_row *stream_row)
{
	const struct worker *worker = stream_row->share ? stream_row->share->worker : NULL;

	if (!(stream_row->stage->flags & STAGE_OWN_TIME) || !worker || !worker->shares->next ||
	    !worker_seems_overfull(worker))
		return 0;
	return MAX((double)(worker->last - worker->first), worker->busy);
}

static void row_figures(const struct stage *stage, const struct tally *tally,
			const struct timeline *timeline, const struct stage_times *times,
			double thread_time, struct figures *figures)
{
	uint64_t completed = tally->fates[FRAME_COMPLETED];
	const struct ends *ends = &timeline->ends;
	double busy = timeline->busy.max_error > times->busy * BUSY_TOLERANCE ? NAN : times->busy;
	double utilization = tally->timed || tally->summed ?
				     ratio(busy, MAX((double)(times->last_end - times->first_begin),
						     thread_time)) :
				     NAN;
	/*
	 * The time is split only for frames that stay on one thread. If those are fewer than half,
	 * they are not representative, and no split is given.
	 */
	double split = tally->split.frames * 2 >= tally->timed ? (double)tally->split.frames : 0;

	*figures = (struct figures){
		.counter = completed + tally->fates[FRAME_DROPPED],
		.completed = completed,
		.dropped = tally->fates[FRAME_DROPPED],
		.ongoing = tally->fates[FRAME_ONGOING],
		.unknown = tally->fates[FRAME_UNKNOWN],
		.unmatched = tally->unmatched,
		.late = tally->late,
		.timed = tally->timed,
		.repeated = tally->repeated,
		.hides_drops = stage->flags & STAGE_HIDES_DROPS,
		.latency = milliseconds(ratio(tally->latency_sum, (double)tally->timed)),
		.minimum_latency = tally->timed ? milliseconds(tally->minimum) : NAN,
		.maximum_latency = tally->timed ? milliseconds(tally->maximum) : NAN,
		.p50_latency = tally_percentile(tally, 500),
		.p90_latency = tally_percentile(tally, 900),
		.p99_latency = tally_percentile(tally, 990),
		.p999_latency = tally_percentile(tally, 999),
		.fps = NAN,
		.capacity_fps = ratio((double)(tally->timed + tally->summed) * NS_PER_S, busy),
		/* Working time can exceed the span: several threads may work at once. */
		.utilization = utilization > 1 ? 1 : utilization,
		.longest_stall = NAN,
		.running_time = milliseconds(ratio(tally->split.running, split)),
		.cpu_wait_time = milliseconds(ratio(tally->split.waiting, split)),
		.blocked_time = milliseconds(ratio(tally->split.blocked, split)),
		.cycles = ratio(tally->cycles[0].sum, (double)tally->cycles[0].frames),
		.own_time = NAN,
		.total_time = NAN,
		.user_cycles = ratio(tally->cycles[1].sum, (double)tally->cycles[1].frames),
	};
	if (stage->flags & STAGE_HIDES_WORK && !(utilization >= SEEN_UTILIZATION))
		figures->capacity_fps = figures->utilization = NAN;
	row_losses(tally, figures);
	if (completed > 1 && (ends->count || ends->stretches) && ends_waits(ends, completed)) {
		figures->fps = ratio((double)ends_waits(ends, completed) * NS_PER_S,
				     (double)ends_wait_time(ends));
		if (ends_longest_wait(ends) >= 0)
			figures->longest_stall = milliseconds(ends_longest_wait(ends));
	}
}

void stream_row_figures(const struct profile *profile, const struct stream_row *stream_row,
			struct figures *figures)
{
	struct tally tally = stream_row_tally(profile, stream_row);
	struct stage_times times = { 0 };

	/* The times of forgotten streams are gone, and with them the rates. */
	if (!stream_row->inherited)
		times = row_times(stream_row->stage, &tally, &stream_row->timeline);
	row_figures(stream_row->stage, &tally,
		    stream_row->inherited ? &(struct timeline){ 0 } : &stream_row->timeline, &times,
		    stream_row_thread_time(stream_row), figures);
	/* Some of its work was for other streams, or the other way round. */
	if (tally.summed)
		figures->capacity_fps = figures->utilization = NAN;
}

void tally_figures(const struct tally *tally, const struct ends *ends, struct figures *figures)
{
	row_figures(&(struct stage){ 0 }, tally, &(struct timeline){ .ends = *ends },
		    &(struct stage_times){ 0 }, 0, figures);
}

int stage_figures(const struct profile *profile, const struct stage *stage, struct figures *figures,
		  struct stage_times *times)
{
	struct tally total = TALLY_EMPTY;
	unsigned int workers = 0;
	double thread_time = 0;
	const struct stream_row *stream_row;
	int err = 0;

	table_for_each(&stage->stream_rows, stream_row) {
		struct tally tally = stream_row_tally(profile, stream_row);

		err = err ?: tally_merge(&total, &tally);
		workers += tally.work > 0;
		thread_time = MAX(thread_time, stream_row_thread_time(stream_row));
	}
	/* The workers of a shared stage run in parallel, so its busy time is their average. */
	if (stage->flags & STAGE_SHARED && workers)
		total.work /= workers;
	*times = row_times(stage, &total, &stage->timeline);
	if (!err)
		row_figures(stage, &total, &stage->timeline, times, thread_time, figures);
	histogram_release(&total.latencies);
	return err;
}

static void timeline_release(struct timeline *timeline)
{
	free(timeline->busy.pieces);
	free(timeline->ends.recent);
}

void stream_row_release(struct profile *profile, struct stream_row *stream_row)
{
	profile->history_bytes -= stream_row->timeline.history_bytes;
	timeline_release(&stream_row->timeline);
	histogram_release(&stream_row->tally.latencies);
	free(stream_row->inherited);
}

void stream_rows_release(struct profile *profile)
{
	for (size_t i = 0; i < profile->stage_count; i++) {
		struct stage *stage = profile->stages[i];
		struct stream_row *stream_row;

		table_for_each(&stage->stream_rows, stream_row)
			stream_row_release(profile, stream_row);
		table_release(&stage->stream_rows);
		timeline_release(&stage->timeline);
		if (stage != &profile->nested_stage)
			free(stage);
	}
	free(profile->stages);
}
