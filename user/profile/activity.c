// SPDX-License-Identifier: MIT
#include "profile/activity.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/state.h"

/*
 * A wait may be reported up to a second late. The last LATE_SLICES slices are therefore left
 * unsorted, and the last OPEN_SLICES are never merged.
 */
#define LATE_SLICES 2
#define OPEN_SLICES 5
/*
 * A slice with this many items combines those that are alike, and keeps at most half this number,
 * the largest. Only threads that come and go make so many.
 */
#define MAX_ITEMS 16384
/*
 * When slices are compared, a stage whose rate doubles counts as much as a thread that spends this
 * fraction of its time differently.
 */
#define RATE_WEIGHT 0.25

static int by_subject(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	   ?:
		       COMPARE(a->stage, b->stage) ?:
		       COMPARE(a->kind, b->kind)   ?:
		       COMPARE(a->waker, b->waker) ?:
						     COMPARE(a->flags, b->flags);
}

static double item_size(const struct activity *item)
{
	return item->kind >= ACTIVITY_FRAMES ? INFINITY : item->amount;
}

static int by_size(const void *left, const void *right)
{
	return COMPARE(item_size(right), item_size(left));
}

/*
 * Sort @items, and add up those with the same thread, stage, kind, waker and flags. Returns the
 * number that remain.
 */
static size_t items_combine(struct activity *items, size_t count)
{
	size_t kept = 0;

	if (count)
		qsort(items, count, sizeof(*items), by_subject);
	for (size_t i = 0; i < count; i++) {
		if (kept && !by_subject(&items[kept - 1], &items[i]))
			items[kept - 1].amount += items[i].amount;
		else
			items[kept++] = items[i];
	}
	return kept;
}

static void slice_sort(struct slice *slice)
{
	if (slice->sorted == slice->count)
		return;
	slice->count = items_combine(slice->items, slice->count);
	if (slice->count > MAX_ITEMS / 2) {
		qsort(slice->items, slice->count, sizeof(*slice->items), by_size);
		slice->count = items_combine(slice->items, MAX_ITEMS / 2);
	}
	slice->sorted = slice->count;
}

struct activity *slice_items(const struct slice *slice, size_t *count)
{
	struct activity *items = calloc(slice->count + 1, sizeof(*items));

	if (!items)
		return NULL;
	if (slice->count)
		memcpy(items, slice->items, slice->count * sizeof(*items));
	*count = slice->sorted == slice->count ? slice->count : items_combine(items, slice->count);
	return items;
}

static int slice_add(struct slice *slice, struct activity item)
{
	if (item.amount == 0)
		return 0;
	if (slice->count == MAX_ITEMS)
		slice_sort(slice);
	if (array_reserve(slice->items, slice->capacity, slice->count + 1))
		return -ENOMEM;
	slice->items[slice->count++] = item;
	return 0;
}

/*
 * How much detail would be lost by merging two slices, by Ward's criterion. The difference in their
 * activity is weighted by their lengths, so a short slice that is unlike its neighbour is kept.
 */
static double slices_difference(struct slice *a, struct slice *b)
{
	double length_a = (double)(a->to - a->from), length_b = (double)(b->to - b->from);
	double sum = a->has_gap != b->has_gap;

	slice_sort(a);
	slice_sort(b);
	for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
		int order = i == a->count ? 1 :
			    j == b->count ? -1 :
					    by_subject(&a->items[i], &b->items[j]);
		uint8_t kind = (order <= 0 ? a->items[i] : b->items[j]).kind;
		double x = order <= 0 ? a->items[i++].amount / length_a : 0;
		double y = order >= 0 ? b->items[j++].amount / length_b : 0;
		double step = kind >= ACTIVITY_FRAMES ?
				      2 * RATE_WEIGHT * (x - y) / (MAX(fabs(x), fabs(y)) ?: 1) :
				      x - y;

		sum += kind == ACTIVITY_SAMPLED ? 0 : step * step;
	}
	return sum * length_a * length_b / (length_a + length_b);
}

static int log_make_room(struct activity_log *log)
{
	struct slice *best = log->slices, *next;
	int err = 0;

	for (struct slice *slice = best; slice < log->slices + log->count - OPEN_SLICES - 1;
	     slice++) {
		if (slice->difference < 0)
			slice->difference = slices_difference(slice, slice + 1);
		if (slice->difference < best->difference)
			best = slice;
	}
	next = best + 1;
	for (size_t i = 0; i < next->count && !err; i++)
		err = slice_add(best, next->items[i]);
	best->to = next->to;
	best->has_gap |= next->has_gap;
	best->difference = -1;
	if (best > log->slices)
		best[-1].difference = -1;
	free(next->items);
	log->count--;
	memmove(next, next + 1, (log->slices + log->count - next) * sizeof(*next));
	return err;
}

static bool stage_has_level(const struct stage_name *stage)
{
	return stage_is_sampled_by(stage, NAMES_THROTTLING_SAMPLER) ||
	       stage_is_sampled_by(stage, NAMES_FREQUENCY_SAMPLER);
}

/*
 * Add to @slice the work, frames and drops since the previous slice. They are read from the
 * profile's totals once per slice, so that the log costs nothing per frame.
 */
static int slice_take_totals(struct slice *slice, struct profile *profile)
{
	struct share *share;
	int err = 0;

	table_for_each(&profile->load.shares, share) {
		err = err   ?:
			      slice_add(slice, (struct activity){ .thread = share->thread,
								  .stage = share->stage->id,
								  .kind = ACTIVITY_WORK,
								  .amount = share->time -
									    share->time_logged });
		share->time_logged = share->time;
	}
	for (size_t i = 0; i < profile->stage_count; i++) {
		struct activity frames = { .stage = i, .kind = ACTIVITY_FRAMES };
		struct activity drops = { .stage = i, .kind = ACTIVITY_DROPS };
		struct activity level = { .stage = i, .kind = ACTIVITY_LEVEL };
		struct stream_row *stream_row;

		table_for_each(&profile->stages[i]->stream_rows, stream_row) {
			const uint64_t *fates = stream_row->tally.fates;

			frames.amount +=
				(double)fates[FRAME_COMPLETED] - (double)stream_row->logged.frames;
			drops.amount +=
				(double)fates[FRAME_DROPPED] - (double)stream_row->logged.drops;
			stream_row->logged.frames = fates[FRAME_COMPLETED];
			stream_row->logged.drops = fates[FRAME_DROPPED];
		}
		if (stage_has_level(&profile->names->stages[i]))
			level.amount = (double)profile->stages[i]->gauge.value *
				       ((double)slice->to - (double)slice->from);
		err = err ?: slice_add(slice, frames) ?: slice_add(slice, drops);
		err = err ?: slice_add(slice, level);
	}
	return err;
}

/* End the current slice at @time, and start the next. */
static int log_cut(struct profile *profile, int64_t time)
{
	struct activity_log *log = &profile->activity;
	struct slice before = { 0 }, *last = log->count ? &log->slices[log->count - 1] : &before;
	int err;

	last->to = time;
	err = slice_take_totals(last, profile);
	free(before.items);
	/* Sort the older slices now, so that each summary does not have to do it again. */
	for (size_t i = 0; i + LATE_SLICES < log->count; i++)
		slice_sort(&log->slices[i]);
	if (log->count == MAX_SLICES)
		err = log_make_room(log) ?: err;
	log->slices[log->count++] =
		(struct slice){ .from = time, .to = INT64_MAX, .difference = -1 };
	return err;
}

/* Divide @item's amount among the slices, in proportion to their overlap with @from to @to. */
static int log_spread(struct activity_log *log, struct activity item, int64_t from, int64_t to)
{
	double density = item.amount / (double)MAX(to - from, 1);
	int err = 0;

	for (size_t i = log->count; !err && i-- && log->slices[i].to > from;) {
		struct slice *slice = &log->slices[i];

		item.amount = density * (double)MAX(MIN(to, slice->to) - MAX(from, slice->from), 0);
		err = slice_add(slice, item);
	}
	return err;
}

static int log_take_usage(struct activity_log *log, const struct event *usage)
{
	int64_t period = usage->period_ms * NS_PER_MS;
	const int64_t amounts[] = { usage->cpu, usage->cpu_wait, usage->throttled_ms * NS_PER_MS,
				    period };
	struct activity item = { .thread = usage->thread,
				 .stage = NO_STAGE,
				 .flags = usage->flags & EVENT_WATCHED };
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(amounts) && !err; i++) {
		item.kind = ACTIVITY_CPU + i;
		item.amount = (double)amounts[i];
		if (item.kind == ACTIVITY_SAMPLED && usage->flags & EVENT_PLACED)
			item.stage = usage->stage;
		err = log_spread(log, item, usage->time - period, usage->time);
	}
	return err;
}

int activity_take(struct profile *profile, const struct event *event)
{
	struct activity_log *log = &profile->activity;
	int64_t now = profile->lineage.last_time;
	int err = 0;

	if (!log->count || now - log->slices[log->count - 1].from >= SLICE_LENGTH)
		err = log_cut(profile, now);
	if (err || event->kind == EVENT_USAGE)
		return err ?: log_take_usage(log, event);
	return log_spread(
		log,
		(struct activity){ .thread = event->thread,
				   .stage = event->flags & EVENT_PLACED ? event->stage : NO_STAGE,
				   .waker = event->flags & EVENT_SUSPECTED ? 0 : event->waker,
				   .kind = event->reason,
				   .flags = event->flags,
				   .amount = (double)event->length },
		event->time - MAX(event->length, event->spread), event->time);
}

void activity_mark_gap(struct activity_log *log, int64_t from, int64_t to)
{
	for (size_t i = log->count; i-- && log->slices[i].to > from;)
		log->slices[i].has_gap |= log->slices[i].from <= to;
}

void activity_release(struct activity_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(log->slices[i].items);
}
