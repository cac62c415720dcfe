// SPDX-License-Identifier: MIT
#include "profile/stack_tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/histogram.h"

/*
 * A frame's samples are kept until it ends, since only then is its latency known. When this many
 * sums are pending, their frames are taken to be lost, and all are dropped.
 */
#define MAX_PENDING 65536
/*
 * A frame's route is known only a while after it has reached its sink, so the sums of visits that
 * have ended are kept too: at least the latest this many, and at most twice that.
 */
#define ENDED_SUMS 32768
/* How many visits with one key are searched for the one on a route. */
#define MAX_KEY_REUSES 64
/* Four of a histogram's buckets make one range, which is then at most 6% wide. */
#define RANGE_SHIFT 2
#define SLOWEST_SHARE 0.01

/* The frames of one stage or path whose latencies lie in one range. */
struct range {
	uint32_t number;
	double frames, latency_sum;
	struct stack_sums sums;
	struct stack_sums parts; /* of a path: the exact time in each part, by part_id() */
};

struct stream_sums {
	uint32_t stream;
	struct stack_sums sums;
};

struct frame_sums {
	uint32_t stage;
	double total;
	uint64_t samples;
	struct stack_sums sums;
};

struct stage_sums {
	struct frame_sums longest; /* the completed frame with the most sampled time */
	struct stack_sums all;
	struct stack_periods periods;
	struct table streams, ranges;
	uint64_t samples;
};

struct ended_visit {
	struct ended_visit *older; /* with the same stage, stream and key */
	int64_t begin, end;
	size_t count;
	uint64_t samples;
	struct stack_time times[];
};

struct path_sums {
	uint64_t key;
	uint32_t stream;
	uint64_t samples;
	struct table ranges;
};

struct stack_tally {
	struct table stages, paths;
	struct table ended[2]; /* by visit_hash(): the newer ones, and the older */
	size_t ended_sums; /* among the newer */
	struct stack_sums outside;
	struct table pending; /* by visit_hash(): struct frame_sums */
	/* How many there are of each kind. */
	size_t stage_sums, stream_sums, period_sums, range_sums, path_sums, pending_sums;
};

/* The part of a stage's frames between two ranks, counted from the fastest. */
struct ranks {
	double from, to;
};

struct stack_tally *stack_tally_new(void)
{
	return calloc(1, sizeof(struct stack_tally));
}

static void tally_clear_pending(struct stack_tally *tally)
{
	struct frame_sums *frame;

	table_for_each(&tally->pending, frame)
		stack_sums_release(&frame->sums);
	table_free_all(&tally->pending);
	tally->pending_sums = 0;
}

/* Gives how many sums they had. */
static size_t ranges_release(struct table *ranges)
{
	struct range *range;
	size_t count = 0;

	table_for_each(ranges, range) {
		count += range->sums.count + range->parts.count;
		stack_sums_release(&range->sums);
		stack_sums_release(&range->parts);
	}
	table_free_all(ranges);
	return count;
}

static void ended_release(struct table *ended)
{
	struct ended_visit *visit;

	table_for_each(ended, visit) {
		for (struct ended_visit *older; visit; visit = older) {
			older = visit->older;
			free(visit);
		}
	}
	table_release(ended);
}

static void stage_release(struct stage_sums *stage)
{
	struct stream_sums *stream;

	table_for_each(&stage->streams, stream)
		stack_sums_release(&stream->sums);
	table_free_all(&stage->streams);
	ranges_release(&stage->ranges);
	stack_sums_release(&stage->all);
	stack_periods_release(&stage->periods);
	stack_sums_release(&stage->longest.sums);
}

void stack_tally_free(struct stack_tally *tally)
{
	struct stage_sums *stage;
	struct path_sums *path;

	if (!tally)
		return;
	table_for_each(&tally->paths, path)
		ranges_release(&path->ranges);
	table_free_all(&tally->paths);
	ended_release(&tally->ended[0]);
	ended_release(&tally->ended[1]);
	table_for_each(&tally->stages, stage)
		stage_release(stage);
	table_free_all(&tally->stages);
	tally_clear_pending(tally);
	stack_sums_release(&tally->outside);
	free(tally);
}

static uint64_t visit_hash(uint32_t stage, uint32_t stream, int64_t key)
{
	return hash_mix(hash_mix(stage, stream), key);
}

static int tally_take_framed(struct stack_tally *tally, struct stage_sums *stage,
			     const struct event *sample, struct stack_time time)
{
	struct stream_sums *stream =
		table_get_or_add(&stage->streams, sample->stream, sizeof(*stream));
	struct frame_sums *pending;

	if (tally->pending_sums >= MAX_PENDING)
		tally_clear_pending(tally);
	pending = table_get_or_add(&tally->pending,
				   visit_hash(sample->stage, sample->stream, sample->key),
				   sizeof(*pending));
	if (!stream || !pending)
		return -ENOMEM;
	stream->stream = sample->stream;
	pending->stage = sample->stage;
	pending->total += sample->weight;
	pending->samples++;
	return stack_sums_add(&stream->sums, &tally->stream_sums, time) ?:
		       stack_sums_add(&pending->sums, &tally->pending_sums, time);
}

int stack_tally_take(struct stack_tally *tally, const struct event *sample)
{
	struct stack_time time = { sample->stack };
	struct stage_sums *stage;

	*(sample->flags & EVENT_OFF_CPU ? &time.time.waiting : &time.time.running) = sample->weight;
	if (!event_has_stage(sample))
		return stack_sums_add(&tally->outside, &tally->stage_sums, time);
	stage = table_get_or_add(&tally->stages, sample->stage, sizeof(*stage));
	if (!stage || stack_sums_add(&stage->all, &tally->stage_sums, time) ||
	    stack_periods_add(&stage->periods, &tally->period_sums, sample->time, time,
			      stage->all.count))
		return -ENOMEM;
	stage->samples++;
	return event_has_stream(sample) ? tally_take_framed(tally, stage, sample, time) : 0;
}

/* Count a frame in its range, which is the result. NULL when out of memory. */
static struct range *ranges_add_frame(struct table *ranges, int64_t latency)
{
	uint32_t number = histogram_bucket(latency) >> RANGE_SHIFT;
	struct range *range = table_get_or_add(ranges, number, sizeof(*range));

	if (range) {
		range->number = number;
		range->frames++;
		range->latency_sum += (double)latency;
	}
	return range;
}

static int tally_keep_ended(struct stack_tally *tally, uint64_t hash,
			    const struct frame_sums *frame, int64_t begin, int64_t end)
{
	size_t size = frame->sums.count * sizeof(*frame->sums.times);
	struct ended_visit *visit = malloc(sizeof(*visit) + size);

	if (!visit)
		return -ENOMEM;
	if (tally->ended_sums >= ENDED_SUMS) {
		ended_release(&tally->ended[1]);
		tally->ended[1] = tally->ended[0];
		tally->ended[0] = (struct table){ 0 };
		tally->ended_sums = 0;
	}
	*visit = (struct ended_visit){ table_get(&tally->ended[0], hash), begin, end,
				       frame->sums.count, frame->samples };
	memcpy(visit->times, frame->sums.times, size);
	tally->ended_sums += visit->count;
	if (!table_put(&tally->ended[0], hash, visit))
		return 0;
	free(visit);
	return -ENOMEM;
}

int stack_tally_end_visit(struct stack_tally *tally, const struct event *end, int64_t latency)
{
	struct stage_sums *stage = table_get_or_add(&tally->stages, end->stage, sizeof(*stage));
	uint64_t hash = visit_hash(end->stage, end->stream, end->key);
	struct frame_sums *pending;
	struct range *range = NULL;
	int err = 0;

	if (!stage || (latency != STACK_TALLY_NO_LATENCY &&
		       !(range = ranges_add_frame(&stage->ranges, latency))))
		return -ENOMEM;
	pending = table_remove(&tally->pending, hash);
	if (!pending)
		return 0;
	if (range)
		err = stack_sums_merge(&range->sums, &tally->range_sums, &pending->sums, 1) ?:
			      tally_keep_ended(tally, hash, pending, end->time - latency,
					       end->time);
	tally->pending_sums -= pending->sums.count;
	stack_sums_release(pending->total > stage->longest.total ? &stage->longest.sums :
								   &pending->sums);
	if (pending->total > stage->longest.total)
		stage->longest = *pending;
	free(pending);
	return err;
}

/* The visit that @leg of @route was spent in, or NULL if that had no samples. */
static const struct ended_visit *tally_find_ended(const struct stack_tally *tally,
						  const struct route *route, const struct leg *leg)
{
	uint64_t hash = visit_hash(leg->site->stage, leg->site->stream, leg->key);

	for (size_t age = 0; age < ARRAY_SIZE(tally->ended); age++) {
		const struct ended_visit *visit = table_get(&tally->ended[age], hash);

		for (int i = 0; visit && i < MAX_KEY_REUSES; i++, visit = visit->older)
			if (visit->begin < route->end && visit->end > route->begin)
				return visit;
	}
	return NULL;
}

static uint64_t path_hash(uint32_t stream, uint32_t source, uint32_t sink)
{
	return hash_mix(hash_mix(stream, source), sink);
}

/* The time in @stage, or the time in no stage just before it. Zero is for time past the limit. */
static uint32_t part_id(uint32_t stage, bool is_before)
{
	return 2 * (stage + 1) + is_before;
}

static int range_add_part(struct range *range, size_t *made, uint32_t id, int64_t time)
{
	return time ? stack_sums_add(&range->parts, made,
				     (struct stack_time){ id, { (double)time } }) :
		      0;
}

/* A stage that calls another has a leg on each side of the call, and both are of one visit. */
static bool leg_repeats_visit(const struct route *route, const struct leg *leg)
{
	for (const struct leg *other = route->legs; other < leg; other++)
		if (other->site == leg->site && other->key == leg->key)
			return true;
	return false;
}

int stack_tally_take_route(struct stack_tally *tally, const struct route *route)
{
	uint64_t key = path_hash(route->source->stream, route->source->stage, route->sink->stage);
	struct path_sums *path;
	struct range *range;
	int err = 0;

	/* Each range has at least one sum, so this bounds the number of paths too. */
	if (tally->path_sums >= STACK_SUMS_MAX && !table_get(&tally->paths, key))
		return 0;
	path = table_get_or_add(&tally->paths, key, sizeof(*path));
	range = path ? ranges_add_frame(&path->ranges, route->end - route->begin) : NULL;
	if (!range)
		return -ENOMEM;
	path->key = key;
	path->stream = route->source->stream;
	for (const struct leg *leg = route->legs; leg < route->legs + route->count && !err; leg++) {
		const struct ended_visit *visit = tally_find_ended(tally, route, leg);

		err = range_add_part(range, &tally->path_sums, part_id(leg->site->stage, false), leg->time) ?:
			      range_add_part(range, &tally->path_sums,
					     part_id(leg->site->stage, true), leg->wait);
		if (!visit || leg_repeats_visit(route, leg))
			continue;
		path->samples += visit->samples;
		for (size_t i = 0; i < visit->count && !err; i++)
			err = stack_sums_add(&range->sums, &tally->path_sums, visit->times[i]);
	}
	return err;
}

/* Removing one may move another into its slot, so the search then starts again. */
static void tally_forget_paths(struct stack_tally *tally, uint32_t stream)
{
	struct path_sums *path;

	for (size_t position = 0; (path = table_next(&tally->paths, &position));) {
		if (path->stream != stream)
			continue;
		tally->path_sums -= ranges_release(&path->ranges);
		free(table_remove(&tally->paths, path->key));
		position = 0;
	}
}

void stack_tally_forget(struct stack_tally *tally, const struct event *event)
{
	struct stage_sums *stage;

	tally_forget_paths(tally, event->stream);
	table_for_each(&tally->stages, stage) {
		struct stream_sums *stream = table_remove(&stage->streams, event->stream);

		if (!stream)
			continue;
		tally->stream_sums -= stream->sums.count;
		stack_sums_release(&stream->sums);
		free(stream);
	}
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->number, ((const struct range *)right)->number);
}

/*
 * A range that lies only partly between the ranks counts with that share. The mean time of a frame
 * in each part of a path is added to @parts, times @sign.
 */
static int group_fill(struct frame_group *group, const struct stacks *stacks,
		      const struct range *ranges, size_t count, struct ranks ranks,
		      struct stack_sums *parts, double sign)
{
	struct stack_sums sums = { 0 };
	size_t made = 0;
	double below = 0;
	int err = 0;

	group->frames = ranks.to - ranks.from;
	for (const struct range *range = ranges; range < ranges + count && !err; range++) {
		double inside = MIN(below + range->frames, ranks.to) - MAX(below, ranks.from);
		double factor = inside / range->frames / group->frames;

		below += range->frames;
		if (inside <= 0)
			continue;
		group->latency += range->latency_sum * factor;
		err = stack_sums_merge(&sums, &made, &range->sums, factor) ?:
			      stack_sums_merge(parts, &(size_t){ 0 }, &range->parts, sign * factor);
	}
	err = err ?: call_tree_build(&group->tree, stacks, sums.times, sums.count);
	stack_sums_release(&sums);
	return err;
}

/* @extra gets how much longer the slowest frames spend in each part than the usual ones. */
static int groups_fill(struct stack_summary *summary, const struct stacks *stacks,
		       const struct table *by_range, struct stack_sums *extra)
{
	struct range *ranges = calloc(by_range->count + 1, sizeof(*ranges));
	const struct range *range;
	double frames = 0, slowest;
	size_t count = 0;
	int err = 0;

	if (!ranges)
		return -ENOMEM;
	table_for_each(by_range, range) {
		ranges[count++] = *range;
		frames += range->frames;
	}
	qsort(ranges, count, sizeof(*ranges), by_number);
	slowest = MAX((double)(uint64_t)(frames * SLOWEST_SHARE), 1);
	if (frames >= 4)
		err = group_fill(&summary->slowest, stacks, ranges, count, (struct ranks){ frames - slowest, frames }, extra, 1) ?:
			      group_fill(&summary->usual, stacks, ranges, count,
					 (struct ranks){ frames / 4, frames * 3 / 4 }, extra, -1);
	free(ranges);
	return err;
}

static struct stack_summary *summary_add(struct summary *summary, const struct stacks *stacks,
					 const struct stack_sums *sums)
{
	return summary_add_stacks(summary, stacks, sums->times, sums->count);
}

static int by_stream_name(const void *name, const void *row)
{
	return strverscmp(name, ((const struct stream_summary *)row)->name);
}

static int process_fill(struct process_summary *process, const struct stage_sums *stage,
			const struct names *names, struct summary *summary)
{
	struct stack_summary *added = summary_add(summary, &names->stacks, &stage->all);
	const struct stream_sums *stream;

	if (!added)
		return -ENOMEM;
	added->samples = stage->samples;
	process->stacks = added;
	table_for_each(&stage->streams, stream) {
		struct stream_summary *row =
			bsearch(names->streams[stream->stream], process->streams,
				process->stream_count, sizeof(*row), by_stream_name);

		if (row && !(row->stacks = summary_add(summary, &names->stacks, &stream->sums)))
			return -ENOMEM;
	}
	return groups_fill(added, &names->stacks, &stage->ranges, &(struct stack_sums){ 0 });
}

static int longest_fill(struct process_summary *process, const struct stack_tally *tally,
			const struct stage_sums *stage, const struct stacks *stacks)
{
	const struct frame_sums *longest = &stage->longest, *frame;

	table_for_each(&tally->pending, frame)
		if (frame->stage == process->stage && frame->total > longest->total)
			longest = frame;
	return call_tree_build(&process->stacks->longest, stacks, longest->sums.times,
			       longest->sums.count);
}

static int whole_add(struct stage_sums *whole, size_t *made, const struct stage_sums *stage)
{
	const struct stream_sums *part;
	int err = stack_sums_merge(&whole->all, made, &stage->all, 1);

	whole->samples += stage->samples;
	table_for_each(&stage->streams, part) {
		struct stream_sums *stream =
			table_get_or_add(&whole->streams, part->stream, sizeof(*stream));

		if (err || !stream)
			return -ENOMEM;
		stream->stream = part->stream;
		err = stack_sums_merge(&stream->sums, &(size_t){ 0 }, &part->sums, 1);
	}
	return err;
}

/* The overall row has the time of all the pipeline's stages, and what lay in none of them. */
static int pipeline_fill(struct pipeline_summary *pipeline, const struct stack_tally *tally,
			 const struct names *names, struct summary *summary)
{
	const struct stage_sums *stage =
		pipeline->overall ? table_get(&tally->stages, pipeline->overall->stage) : NULL;
	struct stage_sums whole = { 0 };
	size_t made = 0;
	int err = stage ? whole_add(&whole, &made, stage) : 0;

	if (!err && whole.samples &&
	    !(pipeline->between_stages = summary_add(summary, &names->stacks, &whole.all)))
		err = -ENOMEM;
	for (size_t i = 0; i < pipeline->module_count; i++) {
		for (size_t j = 0; j < pipeline->modules[i].process_count && !err; j++) {
			struct process_summary *process = &pipeline->modules[i].processes[j];

			stage = table_get(&tally->stages, process->stage);
			if (stage && stage->samples)
				err = process_fill(process, stage, names, summary)		  ?:
					      longest_fill(process, tally, stage, &names->stacks) ?:
					      whole_add(&whole, &made, stage);
		}
	}
	if (!err && pipeline->overall && whole.samples)
		err = process_fill(pipeline->overall, &whole, names, summary);
	stage_release(&whole);
	return err;
}

int stack_tally_summarize(const struct stack_tally *tally, const struct names *names,
			  struct summary *summary)
{
	int err = 0;

	summary->outside_stages = summary_add(summary, &names->stacks, &tally->outside);
	for (size_t i = 0; i < summary->pipeline_count && !err; i++)
		err = pipeline_fill(&summary->pipelines[i], tally, names, summary);
	return summary->outside_stages ? err : -ENOMEM;
}

int stack_tally_excerpt(const struct stack_tally *tally, const struct names *names, uint32_t stage,
			struct window window, struct stack_excerpt *excerpt)
{
	const struct stage_sums *sums = table_get(&tally->stages, stage);

	return stack_periods_excerpt(&sums->periods, &names->stacks, window, excerpt);
}

static struct slowest_part largest_part(const struct stack_sums *extra, const struct names *names)
{
	struct slowest_part largest = { 0 };

	for (size_t i = 0; i < extra->count; i++) {
		uint32_t id = extra->times[i].stack, stage = id / 2 - 1;
		const struct stage_name *name;

		if (!id || extra->times[i].time.running <= largest.extra)
			continue;
		name = &names->stages[stage];
		largest = (struct slowest_part){ { name->pipeline, name->module, name->process,
						   name->bin, stage },
						 id == part_id(stage, true),
						 extra->times[i].time.running };
	}
	return largest;
}

static int path_fill(struct path_summary *path, const struct path_sums *sums,
		     const struct names *names, struct summary *summary)
{
	struct stack_sums all = { 0 }, extra = { 0 };
	struct stack_summary *added = NULL;
	const struct range *range;
	int err = 0;

	table_for_each(&sums->ranges, range)
		err = err ?: stack_sums_merge(&all, &(size_t){ 0 }, &range->sums, 1);
	if (!err)
		added = summary_add(summary, &names->stacks, &all);
	err = added ? groups_fill(added, &names->stacks, &sums->ranges, &extra) : -ENOMEM;
	if (!err) {
		added->samples = sums->samples;
		path->stacks = added;
		path->slowest_part = largest_part(&extra, names);
	}
	stack_sums_release(&all);
	stack_sums_release(&extra);
	return err;
}

int stack_tally_summarize_paths(const struct stack_tally *tally, const struct names *names,
				struct summary *summary)
{
	int err = 0;

	for (size_t i = 0; i < summary->path_count && !err; i++) {
		struct path_summary *path = &summary->paths[i];
		const struct path_sums *sums =
			table_get(&tally->paths,
				  path_hash(path->stream_id, path->from.stage, path->to.stage));

		if (sums && sums->samples)
			err = path_fill(path, sums, names, summary);
	}
	return err;
}
