// SPDX-License-Identifier: MIT
#include "profile/lane.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/*
 * Spans can be reported in any order, so their rows keep a longer history to sort them into: this
 * many entries each, while the profile's allowance lasts. That is larger for each halving of the
 * length, so that the first rows cannot leave the later ones with nothing.
 */
#define HISTORY_LENGTH 8192
#define HISTORY_BYTES (10U << 20)
#define HISTORY_STEP (2U << 20)
/*
 * The first other rows to fill theirs get a little more too, since each compaction has its price.
 */
#define BUSY_LENGTH 64
#define BUSY_BYTES (1U << 20)

/* A busy time that may be further off than this gives no figure. */
#define BUSY_TOLERANCE 0.01

/* A stage has few timelines but many frames, so it is worth compacting its own less often. */
#define STAGE_ROOM 256

#define CACHE_LINE 64
/* From there on, the CPU fetches ahead by itself. */
#define MAX_FETCHED ((size_t)2048)

static void stage_follow_vertex(struct stage *stage, const struct vertex *vertex)
{
	stage->flags = vertex->flags;
	stage->domain = vertex->domain;
	stage->origin = vertex->origin;
	stage->is_queue = vertex->is_queue;
	stage->is_step = vertex->is_step;
}

int lanes_follow_names(struct profile *profile)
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

int lane_add(void *context, struct site *site)
{
	const struct profile *profile = context;
	struct lane *lane = lane_of(site);

	lane->stage = profile->stages[site->stage];
	lane->stage_id = site->stage;
	lane->stream = site->stream;
	lane->tally = TALLY_EMPTY;
	return table_put(&lane->stage->lanes, site->stream, lane);
}

int lanes_note(struct profile *profile, const struct event *event)
{
	struct lane *lane;
	int err;

	if (event->time > profile->window.to ||
	    (event->kind == EVENT_PACKET_LOSS && event->time <= profile->window.from))
		return 0;
	err = lane_find(profile, event, &lane);
	if (err)
		return err;
	if (event->kind == EVENT_PACKET_LOSS) {
		lane->tally.losses[event_cause(event)].packets += event->packets;
		stage_note_loss(lane->stage, event->time);
		return 0;
	}
	if (!lane->expected.now)
		lane->expected.since = event->time;
	lane->expected.opening = event->opening;
	lane->expected.now = lane->expected.in_window = true;
	return 0;
}

void lanes_close(struct profile *profile, const struct event *event)
{
	for (const struct site *site = profile->lineage.streams[event->stream].sites; site;
	     site = site->next_of_stream) {
		struct lane *lane = lane_of(site);

		if (lane->stage->origin != event->origin || !lane->expected.now ||
		    lane->expected.opening != event->opening)
			continue;
		lane->expected.now = false;
		lane->expected.in_window = event->time > profile->window.from;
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

/* Gives the number of steps that it took. */
static size_t lane_pin(const struct profile *profile, const struct lane *lane,
		       struct busy_time *busy)
{
	return 1 + list_pin(&profile->lineage.frames, &lane->site.open, busy) +
	       list_pin(&profile->lineage.frames, &lane->site.missing, busy);
}

/* The older half of an array has left the cache. Its lines come sooner if asked for all at once. */
static void older_half_fetch(const void *array, size_t size)
{
	for (size_t offset = 0; offset < MIN(size / 2, MAX_FETCHED); offset += CACHE_LINE)
		__builtin_prefetch((const char *)array + offset);
}

int timeline_make_room(struct profile *profile, struct lane *lane, struct timeline *timeline)
{
	struct busy_time *busy = &timeline->busy;
	struct ends *ends = &timeline->ends;
	struct stage *stage = lane->stage;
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
	if (timeline == &lane->timeline) {
		steps = lane_pin(profile, lane, busy);
	} else {
		table_for_each(&stage->lanes, lane)
			steps += lane_pin(profile, lane, busy);
		steps += STAGE_ROOM;
	}
	/* Room in proportion to the pinning keeps the cost for each frame constant. */
	return busy_time_compact(busy, steps / 2);
}

void stage_pause(struct stage *stage, int64_t length)
{
	struct lane *lane;

	ends_pause(&stage->timeline.ends, length);
	inflow_pause(&stage->inflow, length);
	if (stage->first_begin != INT64_MAX)
		stage->first_begin = time_shift(stage->first_begin, length);
	table_for_each(&stage->lanes, lane) {
		ends_pause(&lane->timeline.ends, length);
		if (lane->tally.timed)
			lane->tally.first_begin = time_shift(lane->tally.first_begin, length);
	}
}

/* The lane's tally as it would be if the trace ended now. It shares the histogram. */
static struct tally lane_tally(const struct profile *profile, const struct lane *lane)
{
	struct tally tally = lane->tally;

	for (uint32_t i = lane->site.open.head; i; i = profile->lineage.frames.pool[i].next) {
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
	if (!tally->timed)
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
 * The time for which the lane's thread was at work, if its stages would otherwise add up to more
 * than the thread, as when one starts late. Else zero: each is measured over its own time.
 */
static double lane_thread_time(const struct lane *lane)
{
	const struct worker *worker = lane->share ? lane->share->worker : NULL;

	if (!(lane->stage->flags & STAGE_OWN_TIME) || !worker || !worker->shares->next ||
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
	double busy = timeline->busy.doubt > times->busy * BUSY_TOLERANCE ? NAN : times->busy;
	double utilization = tally->timed ?
				     ratio(busy, MAX((double)(times->last_end - times->first_begin),
						     thread_time)) :
				     NAN;
	/* The few frames that happen to stay on one thread say nothing of the others. */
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
		.capacity_fps = ratio((double)tally->timed * NS_PER_S, busy),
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
	row_losses(tally, figures);
	if (completed > 1 && (ends->count || ends->stretches) && ends_waits(ends, completed)) {
		figures->fps = ratio((double)ends_waits(ends, completed) * NS_PER_S,
				     (double)ends_wait_time(ends));
		if (ends_longest_wait(ends) >= 0)
			figures->longest_stall = milliseconds(ends_longest_wait(ends));
	}
}

void lane_figures(const struct profile *profile, const struct lane *lane, struct figures *figures)
{
	struct tally tally = lane_tally(profile, lane);
	struct stage_times times = { 0 };

	/* The times of forgotten streams are gone, and with them the rates. */
	if (!lane->inherited)
		times = row_times(lane->stage, &tally, &lane->timeline);
	row_figures(lane->stage, &tally,
		    lane->inherited ? &(struct timeline){ 0 } : &lane->timeline, &times,
		    lane_thread_time(lane), figures);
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
	const struct lane *lane;
	int err = 0;

	table_for_each(&stage->lanes, lane) {
		struct tally tally = lane_tally(profile, lane);

		err = err ?: tally_merge(&total, &tally);
		workers += tally.work > 0;
		thread_time = MAX(thread_time, lane_thread_time(lane));
	}
	/* Those that work side by side are together as busy as the average one. */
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

void lane_release(struct profile *profile, struct lane *lane)
{
	profile->history_bytes -= lane->timeline.history_bytes;
	timeline_release(&lane->timeline);
	histogram_release(&lane->tally.latencies);
	free(lane->inherited);
}

void lanes_release(struct profile *profile)
{
	for (size_t i = 0; i < profile->stage_count; i++) {
		struct stage *stage = profile->stages[i];
		struct lane *lane;

		table_for_each(&stage->lanes, lane)
			lane_release(profile, lane);
		table_release(&stage->lanes);
		timeline_release(&stage->timeline);
		if (stage != &profile->nested_stage)
			free(stage);
	}
	free(profile->stages);
}
