// SPDX-License-Identifier: MIT
/*
 * Between two visits a thread waits for a frame, waits for room in a queue, or works outside any
 * stage. Only the last is to be replayed. A wait for room shows as a gap that starts while the
 * queue is at its fullest, and ends just after a frame has left it.
 */
#include "analysis/what_if/gaps.h"

#include <errno.h>
#include <limits.h>

#include "analysis/what_if/threads.h"
#include "base/quantile.h"

/* "Just after" is within this part of the wait, and of the time from one frame to the next. */
#define JUST_AFTER 0.25
/* A program may mark that a frame has left a queue this long after it made room. */
#define MARKING_DELAY (50.0 * NS_PER_US)
/* A thread that takes longer to wake was busy with something that the trace does not show. */
#define LONGEST_WAKEUP (2.0 * NS_PER_MS)
/* For a queue that never filled, where no other one shows what the program's queues are like. */
#define ASSUMED_CAPACITY 1000U
#define MOSTLY 0.75
/* Frames whose stay grows by this factor are piling up. */
#define GROWTH 1.5

struct occupancy {
	double *enters, *leaves; /* each in order */
	size_t enter_count, leave_count;
	double spacing; /* from one leave to the next */
	unsigned int fillers; /* threads */
	uint32_t last_filler;
	double takes, backlog; /* the latter found a frame waiting */
	/*
	 * Gaps while it was full, before the frame counted as inside and after; and those that fit.
	 */
	struct {
		double cases, waits;
	} before, after;
	double certain_wait; /* the time in such gaps that can have been nothing else */
	double failures, aged_failures; /* the latter had been inside for a while */
	double skips, skips_when_full; /* frames that never came to it, or never came out */
	struct mean level; /* how many it held at the start of the gaps that look like waits */
	bool blocks;
};

/* A thread was done with something. */
struct point {
	double time;
	const struct sample *order; /* for equal times */
	struct model_queue *put;
	uint32_t thread;
	struct sample *sample; /* or NULL, if no gap leads up to it */
	bool is_take;
};

struct gap {
	struct sample *sample;
	bool is_take; /* it ends as the frame is taken out of the stage, and not as that begins */
	bool was_waiting; /* the frame was there before its thread was free */
	double free, from, to;
	struct model_queue *before, *after; /* that it is about to fill, and has just filled */
};

struct timetable {
	struct model *model;
	struct point *points;
	size_t point_count;
	struct gap *gaps;
	size_t gap_count;
};

static size_t times_until(const double *times, size_t count, double time)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (times[middle] <= time)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static double occupancy_at(const struct occupancy *occupancy, double time)
{
	return (double)times_until(occupancy->enters, occupancy->enter_count, time) -
	       (double)times_until(occupancy->leaves, occupancy->leave_count, time);
}

/* The first time it only counts. */
static void occupancy_add(struct occupancy *occupancy, double enter, double leave)
{
	if (occupancy->enters) {
		occupancy->enters[occupancy->enter_count] = enter;
		if (isfinite(leave))
			occupancy->leaves[occupancy->leave_count++] =
				MAX(leave - MARKING_DELAY, enter);
	}
	occupancy->enter_count++;
}

static void occupancies_fill(struct model *model)
{
	const struct transition *transition;
	const struct sample *sample;

	for_each_sample(model, sample) if (sample->lane->queue && sample->leader == sample &&
					   (!sample_failed(sample) ||
					    (stage_is_queue(sample->lane->stage) &&
					     sample->end > sample->begin)))
		occupancy_add(sample->lane->queue->occupancy, sample->begin, sample->end);
	for_each_transition(model, transition) if (transition->exit->queue &&
						   transition->from->leader == transition->from)
		occupancy_add(transition->exit->queue->occupancy,
			      MIN(transition->from->end, transition->to->begin),
			      transition->to->begin);
	/* Those that were still waiting at the end. */
	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next) {
		for (const struct model_exit *exit = lane->exits; exit; exit = exit->next) {
			for (size_t i = lane->count; exit->queue && exit->ratio >= 1 && i-- &&
						     lane->samples[i]->begin > exit->last->begin;) {
				sample = lane->samples[i];
				if (sample_completed(sample) && sample->leader == sample)
					occupancy_add(exit->queue->occupancy, sample->end,
						      INFINITY);
			}
		}
	}
}

static int occupancies_find(struct model *model)
{
	struct model_queue *queue;
	struct occupancy *own;

	for (queue = model->queues; queue; queue = queue->next) {
		queue->occupancy = model_alloc(model, struct occupancy, 1);
		if (!queue->occupancy)
			return -ENOMEM;
	}
	occupancies_fill(model);
	for (queue = model->queues; queue; queue = queue->next) {
		own = queue->occupancy;
		own->enters = model_alloc(model, double, 2 * own->enter_count);
		if (!own->enters)
			return -ENOMEM;
		own->leaves = own->enters + own->enter_count;
		own->enter_count = 0;
	}
	occupancies_fill(model);
	for (queue = model->queues; queue; queue = queue->next) {
		own = queue->occupancy;
		values_sort(own->enters, own->enter_count);
		values_sort(own->leaves, own->leave_count);
		own->spacing = model->length / (double)MAX(own->leave_count, 1);
		queue->peak = 1;
		for (size_t i = 0, left = 0; i < own->enter_count; i++) {
			while (left < own->leave_count && own->leaves[left] <= own->enters[i])
				left++;
			queue->peak = MAX(queue->peak, i + 1 - MIN(left, i + 1));
		}
	}
	return 0;
}

static int point_compare(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	 ?:
		       COMPARE(a->time, b->time) ?:
						   COMPARE(a->order, b->order);
}

static struct point take_point(struct sample *sample)
{
	return (struct point){ sample->end, sample->child ?: sample, NULL, sample->taker, sample,
			       true };
}

static void points_fill(struct timetable *table)
{
	struct point *next = table->points;
	struct sample *sample;

	for_each_sample(table->model, sample)
	{
		if (sample->lane->stage->holds) {
			*next++ = (struct point){ sample->begin, sample, sample->put,
						  sample->thread, sample };
			if (sample->taker && sample_completed(sample))
				*next++ = take_point(sample);
			continue;
		}
		/* A drop that was inferred has the time at which that became clear. */
		if (sample_completed(sample) || (sample_failed(sample) && isfinite(sample->end)))
			*next++ = (struct point){ sample->end, sample, sample->put, sample->thread,
						  sample };
		if (sample->lane->depth)
			*next++ = (struct point){ sample->begin + sample->work, sample, NULL,
						  sample->thread };
	}
	table->point_count = next - table->points;
	qsort(table->points, table->point_count, sizeof(*table->points), point_compare);
	for (next = table->points; next < table->points + table->point_count; next++) {
		struct occupancy *filled = next->put ? next->put->occupancy : NULL;

		if (filled && filled->last_filler != next->thread) {
			filled->last_filler = next->thread;
			filled->fillers++;
		}
	}
}

/* The same thread's latest before @point, or NULL. */
static const struct point *point_before(const struct timetable *table, struct point point)
{
	size_t low = 0, high = table->point_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (point_compare(&table->points[middle], &point) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && table->points[low - 1].thread == point.thread ? &table->points[low - 1] :
								      NULL;
}

static void gap_add(struct timetable *table, struct sample *sample, bool is_take)
{
	struct point end = { sample_start(sample), sample, NULL, sample->thread };
	double ready = is_take ? sample->begin : sample->ready;
	const struct point *free;

	if (is_take)
		end = take_point(sample);
	free = point_before(table, end);
	if (!free)
		return;
	table->gaps[table->gap_count++] =
		(struct gap){ .sample = sample,
			      .is_take = is_take,
			      .was_waiting = ready <= free->time,
			      .free = free->time,
			      .from = MIN(MAX(ready, free->time), end.time),
			      .to = end.time,
			      .before = is_take ? NULL : sample->lane->queue,
			      .after = free->put };
}

/*
 * Unless it is marked @before its frame is inside, the frames that wait for room count as inside.
 */
static bool queue_was_full(const struct model_queue *queue, bool before, double time)
{
	const struct occupancy *own = queue->occupancy;
	double level = own->level.count >= FEWEST ? floor(mean_value(own->level)) : queue->peak;

	if (queue->is_declared)
		level = MIN(queue->capacity, queue->peak + 1);
	return occupancy_at(own, time) >= level - (before ? 0 : own->fillers - 1.0);
}

/* When the last frame left @queue during @gap, or else the gap's start. */
static double gap_room_made(const struct gap *gap, const struct model_queue *queue)
{
	const struct occupancy *occupancy = queue->occupancy;
	/* The thread that it wakes may run before the one that made room has marked that. */
	size_t count = times_until(occupancy->leaves, occupancy->leave_count,
				   gap->to + JUST_AFTER * JUST_AFTER * occupancy->spacing);

	/* A frame that came after the gap had ended cannot be the one that the thread waited for.
	 */
	count = MIN(count, times_until(occupancy->enters, occupancy->enter_count, gap->to - 1));
	return count ? MAX(MIN(occupancy->leaves[count - 1] + MARKING_DELAY, gap->to), gap->from) :
		       gap->from;
}

/* The thread of a framework's queue does nothing but pass frames on. */
static bool gap_has_no_work(const struct gap *gap)
{
	const struct model_stage *stage = gap->sample->lane->stage;

	return gap->is_take && gap->was_waiting && stage_is_queue(stage) &&
	       stage_has(stage, STAGE_TRACKED);
}

static bool gap_is_wait(const struct gap *gap, const struct model_queue *queue)
{
	double room = gap_room_made(gap, queue);

	if (gap_has_no_work(gap))
		return gap->to - gap->from > JUST_AFTER * queue->occupancy->spacing;
	/* Cameras that run in step can make the times fit by chance, with the queue empty. */
	return gap->to - room < JUST_AFTER * MIN(room - gap->from, queue->occupancy->spacing) &&
	       room - gap->from > 2 * MARKING_DELAY &&
	       occupancy_at(queue->occupancy, (gap->from + room) / 2) > 0;
}

/* It may once have held a few more than it does when it makes a thread wait. */
static void gap_give_level(const struct gap *gap, const struct model_queue *queue)
{
	double level;

	if (!queue || !gap_is_wait(gap, queue))
		return;
	level = occupancy_at(queue->occupancy, gap->from);
	if (level > 0 && (level >= MOSTLY * queue->peak - 1 ||
			  gap->to - gap->from > JUST_AFTER * queue->occupancy->spacing))
		mean_add(&queue->occupancy->level, level);
}

static void gap_give_evidence(const struct gap *gap)
{
	const struct sample *sample = gap->sample, *parent = sample->parent;

	/* A stage that fills a queue from inside has its wait for room taken out of its work. */
	if (gap->before && parent && parent->end > sample->begin && sample_completed(parent)) {
		struct occupancy *occupancy = gap->before->occupancy;

		if (!queue_was_full(gap->before, false, sample->begin))
			return;
		occupancy->before.cases++;
		occupancy->before.waits += parent->end - parent->begin - parent->work >
					   JUST_AFTER * occupancy->spacing;
	} else if (gap->before && queue_was_full(gap->before, true, gap->from)) {
		gap->before->occupancy->before.cases++;
		gap->before->occupancy->before.waits += gap_is_wait(gap, gap->before);
	}
	if (gap->after && queue_was_full(gap->after, false, gap->from)) {
		gap->after->occupancy->after.cases++;
		gap->after->occupancy->certain_wait +=
			gap_has_no_work(gap) ? gap->to - gap->from : 0;
		gap->after->occupancy->after.waits += gap_is_wait(gap, gap->after);
	}
}

static void queue_take_facts(struct model_queue *queue)
{
	const struct stage_facts *facts = stage_facts(queue->stage);

	if (queue->is_inline || queue->source) {
		queue->is_known = true;
		queue->capacity = UINT_MAX;
	} else if (facts->when_full && !queue->is_handover) {
		queue->is_known = queue->is_declared = true;
		queue->policy = POLICY_WAITS + facts->when_full - FACT_FULL_WAITS;
		queue->capacity = facts->capacity ? MIN(facts->capacity, UINT_MAX) : UINT_MAX;
		/* Its limit in bytes or in time has let more in. A drop is only seen later. */
		if (queue->policy == POLICY_WAITS && queue->peak - 1 > queue->capacity)
			queue->capacity = queue->peak;
	}
}

static void queue_weigh_waits(const struct model *model, struct model_queue *queue)
{
	struct occupancy *own = queue->occupancy;
	bool before = own->before.waits >= FEWEST && 2 * own->before.waits > own->before.cases;
	bool after =
		own->after.waits >= FEWEST && (2 * own->after.waits > own->after.cases ||
					       own->certain_wait > JUST_AFTER / 2 * model->length);
	unsigned int level =
		own->level.count >= FEWEST ? (uint32_t)lround(mean_value(own->level)) : queue->peak;

	if (!queue->is_known && own->failures <= 0 && (before || after)) {
		queue->is_known = true;
		queue->capacity = before ? level : MAX(level, own->fillers + 1) - own->fillers;
	}
	own->blocks = queue->is_known && queue->policy == POLICY_WAITS;
}

/* Gives when the thread had stopped waiting for room. */
static double gap_start(const struct gap *gap)
{
	double start = gap->from;

	if (gap->before && gap->before->occupancy->blocks &&
	    queue_was_full(gap->before, true, gap->from))
		start = gap_room_made(gap, gap->before);
	if (gap->after && gap->after->occupancy->blocks &&
	    queue_was_full(gap->after, false, gap->from))
		start = MAX(start, gap_room_made(gap, gap->after));
	return start;
}

static void queue_add_take(struct model_queue *queue, const struct gap *gap, double length)
{
	queue->occupancy->takes++;
	queue->occupancy->backlog += gap->was_waiting;
	/* Its wait for other frames, or the time for which it is set to hold them, is no work. */
	if (queue->join || stage_facts(queue->stage)->buffers)
		return;
	if (!gap->was_waiting)
		mean_add(&queue->wakeup, MIN(length, LONGEST_WAKEUP));
	else if (queue->is_handover || !stage_has(queue->stage, STAGE_TRACKED))
		mean_add(&queue->overhead, length);
}

static void gap_account(const struct model *model, const struct gap *gap)
{
	struct sample *sample = gap->sample;
	struct model_lane *lane = sample->lane;
	double start = gap_start(gap), length = gap->to - start;
	const struct sample *parent = sample->parent;

	if (gap->is_take && stage_is_queue(lane->stage)) {
		queue_add_take(lane->queue, gap, length);
	} else if (gap->is_take) {
		lane->queue->occupancy->takes++;
		lane->queue->occupancy->backlog += gap->was_waiting;
	} else if (lane->is_source) {
		struct model_thread *thread = thread_of(model, sample->thread);

		thread->blocked += start - gap->from;
		sample->idle = thread->idle += length;
		mean_add(&lane->lead, length);
	} else if (parent && !parent->lane->stage->holds && parent->put &&
		   parent->thread != sample->thread) {
		queue_add_take(parent->put, gap, length);
	} else if (parent && !lane->is_called &&
		   !(lane->stage->holds && stage_has(lane->stage, STAGE_TRACKED))) {
		mean_add(&lane->lead, length);
	}
}

/* Frames that did not take @exit may have found its queue full, and been dropped without a word. */
static void exit_count_skips(const struct model_lane *lane, const struct model_exit *exit)
{
	const struct model_queue *queue = exit->queue ?: exit->to->queue;

	for (size_t i = 0; queue && !exit->is_call && exit->ratio < 1 && i < lane->count; i++) {
		const struct sample *sample = lane->samples[i];

		if (sample->child || !sample_completed(sample) || sample->begin > exit->last->begin)
			continue;
		queue->occupancy->skips++;
		queue->occupancy->skips_when_full +=
			occupancy_at(queue->occupancy, sample->end) >= MOSTLY * queue->peak - 1;
	}
}

static void lane_count_failures(const struct model_lane *lane)
{
	struct occupancy *occupancy = lane->queue->occupancy;
	double last_served = -INFINITY;
	bool served = false;

	if (!stage_is_queue(lane->stage) && stage_losses(lane->stage, CAUSE_OVERFLOW) <= 0)
		return;
	for (size_t i = 0; i < lane->count; i++)
		if (sample_completed(lane->samples[i]))
			last_served = MAX(last_served, lane->samples[i]->end);
	for (size_t i = lane->count; i--;) {
		const struct sample *sample = lane->samples[i];

		/* Frames that were inside when the queue was closed fail too, and that is no
		 * overflow. */
		served |= sample_completed(sample);
		if (!sample_failed(sample) || !(served || sample->end < last_served))
			continue;
		occupancy->failures++;
		occupancy->aged_failures +=
			sample->end - sample->begin > JUST_AFTER * occupancy->spacing;
	}
}

static void queue_weigh_drops(struct model_queue *queue)
{
	const struct occupancy *own = queue->occupancy;

	if (queue->is_known)
		return;
	if (own->failures > 0)
		queue->policy = 2 * own->aged_failures > own->failures ? POLICY_DROPS_OLDEST :
									 POLICY_DROPS_NEWEST;
	else if (own->skips >= FEWEST && own->skips_when_full > MOSTLY * own->skips &&
		 own->backlog > MOSTLY * own->takes)
		queue->policy = POLICY_DROPS_NEWEST;
	else
		return;
	queue->is_known = true;
	queue->capacity = queue->peak;
}

static void drops_find(struct model *model)
{
	struct model_lane *lane;
	struct model_exit *exit;

	for (lane = model->lanes; lane; lane = lane->next)
		for (exit = lane->exits; exit; exit = exit->next)
			exit_count_skips(lane, exit);
	for (struct model_queue *queue = model->queues; queue; queue = queue->next)
		queue_weigh_drops(queue);
	/* The replay finds for itself which frames these drop. */
	for (lane = model->lanes; lane; lane = lane->next) {
		if (lane->queue && lane->queue->policy != POLICY_WAITS)
			lane->kept = 1;
		for (exit = lane->exits; exit; exit = exit->next) {
			const struct model_queue *queue = exit->queue ?: exit->to->queue;

			if (queue && queue->policy != POLICY_WAITS && queue->occupancy->skips > 0)
				exit->ratio = MAX(exit->ratio, 1);
		}
	}
}

/* Whether a stage that holds several frames works on them side by side, with none waiting. */
static bool stage_only_delays(const struct model *model, const struct model_stage *stage)
{
	struct mean early = { 0 }, late = { 0 };
	double takers = 0;

	for (const struct model_lane *lane = stage->lanes; lane; lane = lane->next_of_stage) {
		if (lane->queue->is_known)
			return false;
		takers = MAX(takers, lane->queue->takers);
		for (size_t i = 0; i < lane->timed_count; i++)
			if (lane->timed[i]->leader == lane->timed[i])
				mean_add(2 * i < lane->timed_count ? &early : &late,
					 lane->timed[i]->work);
	}
	return early.sum + late.sum > takers * model->length &&
	       mean_value(late) < GROWTH * mean_value(early);
}

/*
 * The time that a stage with its own thread gives for a frame includes the wait for those ahead.
 * And how long one is set to hold frames shows only when its thread has nothing else to do.
 */
static void holders_find_work(const struct timetable *table)
{
	struct model *model = table->model;
	struct model_stage *stage;

	for_each_model_stage(model, stage) stage->only_delays =
		stage->holds && !stage_is_queue(stage) && stage_only_delays(model, stage);
	for (const struct gap *gap = table->gaps; gap < table->gaps + table->gap_count; gap++) {
		struct sample *sample = gap->sample;
		double length = gap->to - gap_start(gap);

		stage = sample->lane->stage;
		if (!gap->is_take || stage->only_delays)
			continue;
		if (stage_facts(stage)->buffers) {
			sample->work = 0;
			if (!gap->was_waiting || length > LONGEST_WAKEUP)
				mean_add(&stage->delay, sample->end - sample->begin);
		}
		sample->work = MIN(sample->work, length);
	}
}

/* A caller's wait for the service to be free is not its own work. */
static void caller_deduct_wait(const struct gap *gap)
{
	struct sample *caller = gap->sample->parent;

	if (!gap->is_take && gap->sample->lane->is_called && gap->sample->lane->stage->lock &&
	    caller && sample_completed(caller) && caller->end >= gap->sample->end &&
	    gap->free > caller->begin)
		caller->work = MIN(
			caller->work,
			MAX(caller->end - gap->free - (gap->sample->end - gap->sample->begin), 0));
}

/*
 * A framework's queue passes frames on as fast as the next stage takes them. So if frames backed up
 * in the queue in front of a muxer, the muxer's input was full. Its gaps may not show that, because
 * the input's thread also runs the muxer's output, and waits there.
 */
static void join_inputs_find_full(const struct model *model)
{
	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next) {
		struct model_queue *input = lane->exits ? lane->exits->to->queue : NULL;

		if (!input || !input->join || input->is_known || !lane->queue ||
		    !stage_is_queue(lane->stage) || !stage_has(lane->stage, STAGE_TRACKED) ||
		    lane->queue->peak < FEWEST ||
		    2 * lane->queue->occupancy->backlog <= lane->queue->occupancy->takes)
			continue;
		input->is_known = true;
		input->capacity = input->peak;
	}
}

/* The inputs of one stage are alike, but the input that it waits for never fills. */
static void join_input_follow_others(struct model_queue *input)
{
	for (const struct model_queue *other = input->join->queues; other && !input->is_known;
	     other = other->next_of_join) {
		if (!other->is_known || other->is_inline)
			continue;
		input->is_known = true;
		input->capacity = MAX(other->capacity, input->peak);
		input->policy = other->policy;
	}
}

/* Whether it is a plain queue of the program's own code, whether that is marked as a stage or not.
 */
static bool queue_is_plain(const struct model_queue *queue)
{
	return !queue->source && !queue->join && !queue->is_inline &&
	       !stage_has(queue->stage, STAGE_TRACKED) &&
	       (queue->is_handover || stage_is_queue(queue->stage));
}

/* A program's queues are mostly of one kind. */
static void queues_assume(struct model *model)
{
	const struct model_queue *examples[2] = { NULL }; /* of marked queues, and of unmarked */
	struct model_queue *queue;

	for (queue = model->queues; queue; queue = queue->next)
		if (queue->is_known && queue_is_plain(queue))
			examples[queue->is_handover] = queue;
	join_inputs_find_full(model);
	for (queue = model->queues; queue; queue = queue->next) {
		const struct model_queue *known = examples[queue->is_handover];

		if (queue->join)
			join_input_follow_others(queue);
		if (queue->is_known) {
			queue->capacity = MAX(
				queue->capacity,
				queue->join ? queue->join->rule.size * !queue->join->rule.each : 0);
		} else if (known && known->capacity >= queue->peak && queue_is_plain(queue)) {
			queue->capacity = known->capacity;
			queue->policy = known->policy;
			queue->has_example = true;
		} else {
			queue->capacity = MAX(ASSUMED_CAPACITY, 2 * queue->peak);
		}
	}
}

static void timetable_fill(struct timetable *table)
{
	points_fill(table);
	/* In each thread's order, so that a source's idle time adds up as time goes on. */
	for (const struct point *point = table->points; point < table->points + table->point_count;
	     point++) {
		struct sample *sample = point->sample;

		if (sample && sample->leader == sample)
			gap_add(table, sample, point->is_take);
	}
}

int model_find_gaps(struct model *model)
{
	struct timetable table = {
		.model = model,
		.points = calloc(2 * model->sample_count + 1, sizeof(*table.points)),
		.gaps = calloc(2 * model->sample_count + 1, sizeof(*table.gaps))
	};
	int err = table.points && table.gaps ? occupancies_find(model) : -ENOMEM;
	struct model_queue *queue;

	if (!err) {
		timetable_fill(&table);
		for (queue = model->queues; queue; queue = queue->next)
			queue_take_facts(queue);
		for (size_t i = 0; i < table.gap_count; i++) {
			gap_give_level(&table.gaps[i], table.gaps[i].before);
			gap_give_level(&table.gaps[i], table.gaps[i].after);
		}
		for (size_t i = 0; i < table.gap_count; i++)
			gap_give_evidence(&table.gaps[i]);
		for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
			if (lane->queue)
				lane_count_failures(lane);
		for (queue = model->queues; queue; queue = queue->next)
			queue_weigh_waits(model, queue);
		for (size_t i = 0; i < table.gap_count; i++) {
			gap_account(model, &table.gaps[i]);
			caller_deduct_wait(&table.gaps[i]);
		}
		drops_find(model);
		holders_find_work(&table);
		queues_assume(model);
	}
	free(table.points);
	free(table.gaps);
	return err;
}
