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

/* A gap ends "just after" if within this fraction of the wait, and of the time between frames. */
#define JUST_AFTER 0.25
/* A program may mark that a frame has left a queue this long after it made room. */
#define MARKING_DELAY (50.0 * NS_PER_US)
/* A thread that takes longer to wake was busy with something that the trace does not show. */
#define LONGEST_WAKEUP (2.0 * NS_PER_MS)
/* The capacity of a queue that never filled, if no other queue of the program did either. */
#define ASSUMED_CAPACITY 1000U
#define MOSTLY 0.75
/* If the time that frames spend in a stage grows by this factor, they are queueing there. */
#define GROWTH 1.5

struct occupancy {
	double *enters, *leaves; /* the times at which frames came and went, sorted */
	size_t enter_count, leave_count;
	double spacing; /* from one leave to the next */
	unsigned int producers; /* the threads that put frames into it */
	uint32_t last_producer;
	double takes, backlog; /* all takes, and those that found a frame already waiting */
	/*
	 * The gaps that began while the queue was full, and how many of them look like a wait for
	 * room. A program may wait before it marks the frame as being in the queue, or after.
	 */
	struct {
		double cases, waits;
	} before, after;
	double certain_wait; /* the time in those gaps that can only have been a wait for room */
	/* Drops, and those of frames that had been inside a while. */
	double failures, aged_failures;
	double skips, skips_when_full; /* frames that vanished on the way into or through it */
	struct mean level; /* how many it held at the start of the gaps that look like waits */
	bool blocks;
};

/* A moment at which a thread finished a visit, or put or took a frame. A gap may start there. */
struct point {
	double time;
	const struct model_visit *order; /* breaks ties between equal times */
	struct model_queue *put;
	uint32_t thread;
	struct model_visit *visit; /* or NULL, if no gap leads up to it */
	bool is_take;
};

struct gap {
	struct model_visit *visit;
	/* It ends when the frame is taken out of the stage, and not when the visit begins. */
	bool is_take;
	bool was_waiting; /* the frame was there before its thread was free */
	double free, from, to;
	/* The queues that its thread fills next, and has just filled. */
	struct model_queue *before, *after;
};

struct gap_table {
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

/* This runs twice for each frame: first to count, and then to fill the arrays. */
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
	const struct model_visit *visit;

	for_each_visit(model, visit)
		if (visit->row->queue && visit->batch_first == visit &&
		    (!visit_failed(visit) ||
		     (stage_is_queue(visit->row->stage) && visit->end > visit->begin)))
			occupancy_add(visit->row->queue->occupancy, visit->begin, visit->end);
	for_each_transition(model, transition)
		if (transition->exit->queue && transition->from->batch_first == transition->from)
			occupancy_add(transition->exit->queue->occupancy,
				      MIN(transition->from->end, transition->to->begin),
				      transition->to->begin);
	/* Add the frames that were still waiting in an unmarked queue at the end. */
	for (const struct model_row *row = model->rows; row; row = row->next) {
		for (const struct model_exit *exit = row->exits; exit; exit = exit->next) {
			for (size_t i = row->count; exit->queue && exit->ratio >= 1 && i-- &&
						    row->visits[i]->begin > exit->last->begin;) {
				visit = row->visits[i];
				if (visit_completed(visit) && visit->batch_first == visit)
					occupancy_add(exit->queue->occupancy, visit->end, INFINITY);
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

static struct point take_point(struct model_visit *visit)
{
	return (struct point){
		visit->end, visit->child ?: visit, NULL, visit->consumer, visit, true
	};
}

static void points_fill(struct gap_table *table)
{
	struct point *next = table->points;
	struct model_visit *visit;

	for_each_visit(table->model, visit) {
		if (visit->row->stage->holds) {
			*next++ = (struct point){ visit->begin, visit, visit->put, visit->thread,
						  visit };
			if (visit->consumer && visit_completed(visit))
				*next++ = take_point(visit);
			continue;
		}
		/* An inferred drop ends at the time when the drop became clear. */
		if (visit_completed(visit) || (visit_failed(visit) && isfinite(visit->end)))
			*next++ = (struct point){ visit->end, visit, visit->put, visit->thread,
						  visit };
		if (visit->row->depth)
			*next++ = (struct point){ visit->begin + visit->work, visit, NULL,
						  visit->thread };
	}
	table->point_count = next - table->points;
	qsort(table->points, table->point_count, sizeof(*table->points), point_compare);
	for (next = table->points; next < table->points + table->point_count; next++) {
		struct occupancy *filled = next->put ? next->put->occupancy : NULL;

		if (filled && filled->last_producer != next->thread) {
			filled->last_producer = next->thread;
			filled->producers++;
		}
	}
}

/* The same thread's latest before @point, or NULL. */
static const struct point *point_before(const struct gap_table *table, struct point point)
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

static void gap_add(struct gap_table *table, struct model_visit *visit, bool is_take)
{
	struct point end = { visit_start(visit), visit, NULL, visit->thread };
	double ready = is_take ? visit->begin : visit->ready;
	const struct point *free;

	if (is_take)
		end = take_point(visit);
	free = point_before(table, end);
	if (!free)
		return;
	table->gaps[table->gap_count++] =
		(struct gap){ .visit = visit,
			      .is_take = is_take,
			      .was_waiting = ready <= free->time,
			      .free = free->time,
			      .from = MIN(MAX(ready, free->time), end.time),
			      .to = end.time,
			      .before = is_take ? NULL : visit->row->queue,
			      .after = free->put };
}

/*
 * If the thread waits after it has marked its frame as queued (not @before), the frames of all the
 * waiting producers count as inside, and the level to compare with is lower by those.
 */
static bool queue_was_full(const struct model_queue *queue, bool before, double time)
{
	const struct occupancy *own = queue->occupancy;
	double level = own->level.count >= FEWEST ? floor(mean_value(own->level)) : queue->peak;

	if (queue->is_declared)
		level = MIN(queue->capacity, queue->peak + 1);
	return occupancy_at(own, time) >= level - (before ? 0 : own->producers - 1.0);
}

/* When the last frame left @queue during @gap, or else the gap's start. */
static double gap_room_made(const struct gap *gap, const struct model_queue *queue)
{
	const struct occupancy *occupancy = queue->occupancy;
	/* The woken thread may run before the one that made room has marked the frame as gone. */
	size_t count = times_until(occupancy->leaves, occupancy->leave_count,
				   gap->to + JUST_AFTER * JUST_AFTER * occupancy->spacing);

	/*
	 * A frame that came after the gap had ended cannot be the one that the thread waited for.
	 */
	count = MIN(count, times_until(occupancy->enters, occupancy->enter_count, gap->to - 1));
	return count ? MAX(MIN(occupancy->leaves[count - 1] + MARKING_DELAY, gap->to), gap->from) :
		       gap->from;
}

/* The thread of a framework's queue does nothing but pass frames on. */
static bool gap_has_no_work(const struct gap *gap)
{
	const struct model_stage *stage = gap->visit->row->stage;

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

/*
 * Record how full @queue was when a thread seemed to wait for it. Its peak may be a little higher.
 */
static void gap_count_level(const struct gap *gap, const struct model_queue *queue)
{
	double level;

	if (!queue || !gap_is_wait(gap, queue))
		return;
	level = occupancy_at(queue->occupancy, gap->from);
	if (level > 0 && (level >= MOSTLY * queue->peak - 1 ||
			  gap->to - gap->from > JUST_AFTER * queue->occupancy->spacing))
		mean_add(&queue->occupancy->level, level);
}

static void gap_count_waits(const struct gap *gap)
{
	const struct model_visit *visit = gap->visit, *parent = visit->parent;

	/* If the frame is queued from inside the stage before, the wait lies within that visit. */
	if (gap->before && parent && parent->end > visit->begin && visit_completed(parent)) {
		struct occupancy *occupancy = gap->before->occupancy;

		if (!queue_was_full(gap->before, false, visit->begin))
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
		/*
		 * Its limit in bytes or in time let more frames in than was estimated. The peak of
		 * a queue that drops is no evidence, since a drop is only noticed later.
		 */
		if (queue->policy == POLICY_WAITS && queue->peak - 1 > queue->capacity)
			queue->capacity = queue->peak;
	}
}

static void queue_infer_blocking(const struct model *model, struct model_queue *queue)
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
		queue->capacity = before ? level : MAX(level, own->producers + 1) - own->producers;
	}
	own->blocks = queue->is_known && queue->policy == POLICY_WAITS;
}

/* When the thread stopped waiting for room, or the start of the gap if it did not wait. */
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
	/* A wait for the other inputs of a join, or a configured delay, is not overhead. */
	if (queue->join || stage_facts(queue->stage)->buffers)
		return;
	if (!gap->was_waiting)
		mean_add(&queue->wakeup, MIN(length, LONGEST_WAKEUP));
	else if (queue->is_handover || !stage_has(queue->stage, STAGE_TRACKED))
		mean_add(&queue->overhead, length);
}

static void gap_account(const struct model *model, const struct gap *gap)
{
	struct model_visit *visit = gap->visit;
	struct model_row *row = visit->row;
	double start = gap_start(gap), length = gap->to - start;
	const struct model_visit *parent = visit->parent;

	if (gap->is_take && stage_is_queue(row->stage)) {
		queue_add_take(row->queue, gap, length);
	} else if (gap->is_take) {
		row->queue->occupancy->takes++;
		row->queue->occupancy->backlog += gap->was_waiting;
	} else if (row->is_source) {
		struct model_thread *thread = thread_of(model, visit->thread);

		thread->blocked += start - gap->from;
		visit->idle = thread->idle += length;
		mean_add(&row->time_before, length);
	} else if (parent && !parent->row->stage->holds && parent->put &&
		   parent->thread != visit->thread) {
		queue_add_take(parent->put, gap, length);
	} else if (parent && !row->is_called &&
		   !(row->stage->holds && stage_has(row->stage, STAGE_TRACKED))) {
		mean_add(&row->time_before, length);
	}
}

/* Count the frames that did not take @exit. A full queue may have dropped them with no event. */
static void exit_count_skips(const struct model_row *row, const struct model_exit *exit)
{
	const struct model_queue *queue = exit->queue ?: exit->to->queue;

	for (size_t i = 0; queue && !exit->is_call && exit->ratio < 1 && i < row->count; i++) {
		const struct model_visit *visit = row->visits[i];

		if (visit->child || !visit_completed(visit) || visit->begin > exit->last->begin)
			continue;
		queue->occupancy->skips++;
		queue->occupancy->skips_when_full +=
			occupancy_at(queue->occupancy, visit->end) >= MOSTLY * queue->peak - 1;
	}
}

static void row_count_failures(const struct model_row *row)
{
	struct occupancy *occupancy = row->queue->occupancy;
	double last_served = -INFINITY;
	bool served = false;

	if (!stage_is_queue(row->stage) && stage_losses(row->stage, CAUSE_OVERFLOW) <= 0)
		return;
	for (size_t i = 0; i < row->count; i++)
		if (visit_completed(row->visits[i]))
			last_served = MAX(last_served, row->visits[i]->end);
	for (size_t i = row->count; i--;) {
		const struct model_visit *visit = row->visits[i];

		/*
		 * Frames that were inside when the queue was closed fail too, and that is no
		 * overflow.
		 */
		served |= visit_completed(visit);
		if (!visit_failed(visit) || !(served || visit->end < last_served))
			continue;
		occupancy->failures++;
		occupancy->aged_failures +=
			visit->end - visit->begin > JUST_AFTER * occupancy->spacing;
	}
}

static void queue_infer_dropping(struct model_queue *queue)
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
	struct model_row *row;
	struct model_exit *exit;

	for (row = model->rows; row; row = row->next)
		for (exit = row->exits; exit; exit = exit->next)
			exit_count_skips(row, exit);
	for (struct model_queue *queue = model->queues; queue; queue = queue->next)
		queue_infer_dropping(queue);
	/*
	 * The replay works out which frames a full queue drops, so do not drop them a second time.
	 */
	for (row = model->rows; row; row = row->next) {
		if (row->queue && row->queue->policy != POLICY_WAITS)
			row->kept = 1;
		for (exit = row->exits; exit; exit = exit->next) {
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
	double consumers = 0;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage) {
		if (row->queue->is_known)
			return false;
		consumers = MAX(consumers, row->queue->consumers);
		for (size_t i = 0; i < row->timed_count; i++)
			if (row->timed[i]->batch_first == row->timed[i])
				mean_add(2 * i < row->timed_count ? &early : &late,
					 row->timed[i]->work);
	}
	return early.sum + late.sum > consumers * model->length &&
	       mean_value(late) < GROWTH * mean_value(early);
}

/*
 * Find the work of stages that have a thread of their own. The time that they report for a frame
 * includes its wait behind earlier frames, so only the gap before the frame came out counts. A
 * configured delay is measured on the frames for which that thread was free.
 */
static void holders_find_work(const struct gap_table *table)
{
	struct model *model = table->model;
	struct model_stage *stage;

	for_each_model_stage(model, stage)
		stage->only_delays =
			stage->holds && !stage_is_queue(stage) && stage_only_delays(model, stage);
	for (const struct gap *gap = table->gaps; gap < table->gaps + table->gap_count; gap++) {
		struct model_visit *visit = gap->visit;
		double length = gap->to - gap_start(gap);

		stage = visit->row->stage;
		if (!gap->is_take || stage->only_delays)
			continue;
		if (stage_facts(stage)->buffers) {
			visit->work = 0;
			if (!gap->was_waiting || length > LONGEST_WAKEUP)
				mean_add(&stage->delay, visit->end - visit->begin);
		}
		visit->work = MIN(visit->work, length);
	}
}

/* Take a caller's wait for a busy service out of the caller's work. */
static void caller_deduct_wait(const struct gap *gap)
{
	struct model_visit *caller = gap->visit->parent;

	if (!gap->is_take && gap->visit->row->is_called && gap->visit->row->stage->lock && caller &&
	    visit_completed(caller) && caller->end >= gap->visit->end && gap->free > caller->begin)
		caller->work = MIN(
			caller->work,
			MAX(caller->end - gap->free - (gap->visit->end - gap->visit->begin), 0));
}

/*
 * A framework's queue passes frames on as fast as the next stage takes them. So if frames backed up
 * in the queue in front of a muxer, the muxer's input was full. Its gaps may not show that, because
 * the input's thread also runs the muxer's output, and waits there.
 */
static void join_inputs_find_full(const struct model *model)
{
	for (const struct model_row *row = model->rows; row; row = row->next) {
		struct model_queue *input = row->exits ? row->exits->to->queue : NULL;

		if (!input || !input->join || input->is_known || !row->queue ||
		    !stage_is_queue(row->stage) || !stage_has(row->stage, STAGE_TRACKED) ||
		    row->queue->peak < FEWEST ||
		    2 * row->queue->occupancy->backlog <= row->queue->occupancy->takes)
			continue;
		input->is_known = true;
		input->capacity = input->peak;
	}
}

/* The inputs of a join are alike, but the slowest never fills. It gets the others' capacity. */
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

/*
 * Whether it is a plain queue of the program's own code, whether that is marked as a stage or not.
 */
static bool queue_is_plain(const struct model_queue *queue)
{
	return !queue->source && !queue->join && !queue->is_inline &&
	       !stage_has(queue->stage, STAGE_TRACKED) &&
	       (queue->is_handover || stage_is_queue(queue->stage));
}

/*
 * Choose a capacity and a policy for the queues that showed none. A program's queues are mostly of
 * one kind, so one that did fill serves as the example.
 */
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

static void gap_table_fill(struct gap_table *table)
{
	points_fill(table);
	/* In each thread's order, so that a source's idle time adds up as time goes on. */
	for (const struct point *point = table->points; point < table->points + table->point_count;
	     point++) {
		struct model_visit *visit = point->visit;

		if (visit && visit->batch_first == visit)
			gap_add(table, visit, point->is_take);
	}
}

int model_find_gaps(struct model *model)
{
	struct gap_table table = {
		.model = model,
		.points = calloc(2 * model->visit_count + 1, sizeof(*table.points)),
		.gaps = calloc(2 * model->visit_count + 1, sizeof(*table.gaps))
	};
	int err = table.points && table.gaps ? occupancies_find(model) : -ENOMEM;
	struct model_queue *queue;

	if (!err) {
		gap_table_fill(&table);
		for (queue = model->queues; queue; queue = queue->next)
			queue_take_facts(queue);
		for (size_t i = 0; i < table.gap_count; i++) {
			gap_count_level(&table.gaps[i], table.gaps[i].before);
			gap_count_level(&table.gaps[i], table.gaps[i].after);
		}
		for (size_t i = 0; i < table.gap_count; i++)
			gap_count_waits(&table.gaps[i]);
		for (const struct model_row *row = model->rows; row; row = row->next)
			if (row->queue)
				row_count_failures(row);
		for (queue = model->queues; queue; queue = queue->next)
			queue_infer_blocking(model, queue);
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
