// SPDX-License-Identifier: MIT
#include "profile/stack_tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/histogram.h"

/*
 * The limit on the sums of each kind: by stage, by stream and by range. Past it, the time of a new
 * stack is added to the empty stack.
 */
#define MAX_SUMS 262144
/*
 * A frame's samples are kept until it ends, since only then is its latency known. When this many
 * sums are pending, their frames are taken to be lost, and all are dropped.
 */
#define MAX_PENDING 65536
/* Four of a histogram's buckets make one range, which is then at most 6% wide. */
#define RANGE_SHIFT 2
#define SLOWEST_SHARE 0.01

/* Stack times, found by stack. All zeroes is empty. */
struct sums {
	struct stack_time *times;
	size_t count, capacity;
	struct table places; /* by stack, the index plus one */
};

/* The frames of one stage whose latencies lie in one range. */
struct range {
	uint32_t number;
	double frames, latency_sum;
	struct sums sums;
};

struct stream_sums {
	uint32_t stream;
	struct sums sums;
};

struct frame_sums {
	uint32_t stage;
	double total;
	struct sums sums;
};

struct stage_sums {
	struct frame_sums longest; /* the completed frame with the most sampled time */
	struct sums all;
	struct table streams, ranges;
	uint64_t samples;
};

struct stack_tally {
	struct table stages;
	struct sums outside;
	struct table pending; /* by a hash of stage, stream and key: struct frame_sums */
	size_t stage_sums, stream_sums, range_sums, pending_sums; /* how many there are of each */
};

/* The part of a stage's frames between two ranks, counted from the fastest. */
struct ranks {
	double from, to;
};

static void sums_release(struct sums *sums)
{
	free(sums->times);
	table_release(&sums->places);
}

static int sums_add(struct sums *sums, size_t *made, struct stack_time time)
{
	uintptr_t place = (uintptr_t)table_get(&sums->places, time.stack);

	if (!place && *made >= MAX_SUMS) {
		time.stack = STACK_EMPTY;
		place = (uintptr_t)table_get(&sums->places, time.stack);
	}
	if (place) {
		call_time_add(&sums->times[place - 1].time, time.time, 1);
		return 0;
	}
	if (array_reserve(sums->times, sums->capacity, sums->count + 1) ||
	    table_put(&sums->places, time.stack, (void *)(sums->count + 1)))
		return -ENOMEM;
	sums->times[sums->count++] = time;
	++*made;
	return 0;
}

static int sums_merge(struct sums *into, size_t *made, const struct sums *from, double factor)
{
	int err = 0;

	for (size_t i = 0; i < from->count && !err; i++) {
		struct stack_time time = { from->times[i].stack };

		call_time_add(&time.time, from->times[i].time, factor);
		err = sums_add(into, made, time);
	}
	return err;
}

struct stack_tally *stack_tally_new(void)
{
	return calloc(1, sizeof(struct stack_tally));
}

static void tally_clear_pending(struct stack_tally *tally)
{
	struct frame_sums *frame;

	table_for_each(&tally->pending, frame)
		sums_release(&frame->sums);
	table_free_all(&tally->pending);
	tally->pending_sums = 0;
}

static void stage_release(struct stage_sums *stage)
{
	struct stream_sums *stream;
	struct range *range;

	table_for_each(&stage->streams, stream)
		sums_release(&stream->sums);
	table_for_each(&stage->ranges, range)
		sums_release(&range->sums);
	table_free_all(&stage->streams);
	table_free_all(&stage->ranges);
	sums_release(&stage->all);
	sums_release(&stage->longest.sums);
}

void stack_tally_free(struct stack_tally *tally)
{
	struct stage_sums *stage;

	if (!tally)
		return;
	table_for_each(&tally->stages, stage)
		stage_release(stage);
	table_free_all(&tally->stages);
	tally_clear_pending(tally);
	sums_release(&tally->outside);
	free(tally);
}

static uint64_t frame_hash(const struct event *event)
{
	return hash_mix(hash_mix(event->stage, event->stream), event->key);
}

static int tally_take_framed(struct stack_tally *tally, struct stage_sums *stage,
			     const struct event *sample, struct stack_time time)
{
	struct stream_sums *stream =
		table_get_or_add(&stage->streams, sample->stream, sizeof(*stream));
	struct frame_sums *pending;

	if (tally->pending_sums >= MAX_PENDING)
		tally_clear_pending(tally);
	pending = table_get_or_add(&tally->pending, frame_hash(sample), sizeof(*pending));
	if (!stream || !pending)
		return -ENOMEM;
	stream->stream = sample->stream;
	pending->stage = sample->stage;
	pending->total += sample->weight;
	return sums_add(&stream->sums, &tally->stream_sums, time) ?:
		       sums_add(&pending->sums, &tally->pending_sums, time);
}

int stack_tally_take(struct stack_tally *tally, const struct event *sample)
{
	struct stack_time time = { sample->stack };
	struct stage_sums *stage;

	*(sample->flags & EVENT_OFF_CPU ? &time.time.waiting : &time.time.running) = sample->weight;
	if (!event_has_stage(sample))
		return sums_add(&tally->outside, &tally->stage_sums, time);
	stage = table_get_or_add(&tally->stages, sample->stage, sizeof(*stage));
	if (!stage || sums_add(&stage->all, &tally->stage_sums, time))
		return -ENOMEM;
	stage->samples++;
	return event_has_stream(sample) ? tally_take_framed(tally, stage, sample, time) : 0;
}

int stack_tally_complete(struct stack_tally *tally, const struct event *end, int64_t latency)
{
	struct stage_sums *stage = table_get_or_add(&tally->stages, end->stage, sizeof(*stage));
	uint32_t number = histogram_bucket(MAX(latency, 0)) >> RANGE_SHIFT;
	struct range *range =
		stage ? table_get_or_add(&stage->ranges, number, sizeof(*range)) : NULL;
	struct frame_sums *pending;
	int err;

	if (!range)
		return -ENOMEM;
	range->number = number;
	range->frames++;
	range->latency_sum += (double)latency;
	pending = table_remove(&tally->pending, frame_hash(end));
	if (!pending)
		return 0;
	err = sums_merge(&range->sums, &tally->range_sums, &pending->sums, 1);
	tally->pending_sums -= pending->sums.count;
	sums_release(pending->total > stage->longest.total ? &stage->longest.sums : &pending->sums);
	if (pending->total > stage->longest.total)
		stage->longest = *pending;
	free(pending);
	return err;
}

void stack_tally_forget(struct stack_tally *tally, const struct event *event)
{
	struct stage_sums *stage;

	table_for_each(&tally->stages, stage) {
		struct stream_sums *stream = table_remove(&stage->streams, event->stream);

		if (!stream)
			continue;
		tally->stream_sums -= stream->sums.count;
		sums_release(&stream->sums);
		free(stream);
	}
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->number, ((const struct range *)right)->number);
}

/* A range that lies only partly between the ranks counts with that part. */
static int group_fill(struct frame_group *group, const struct stacks *stacks,
		      const struct range *ranges, size_t count, struct ranks ranks)
{
	struct sums sums = { 0 };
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
		err = sums_merge(&sums, &made, &range->sums, factor);
	}
	err = err ?: call_tree_build(&group->tree, stacks, sums.times, sums.count);
	sums_release(&sums);
	return err;
}

static int groups_fill(struct stack_summary *summary, const struct stacks *stacks,
		       const struct stage_sums *stage)
{
	struct range *ranges = calloc(stage->ranges.count + 1, sizeof(*ranges));
	const struct range *range;
	double frames = 0, slowest;
	size_t count = 0;
	int err = 0;

	if (!ranges)
		return -ENOMEM;
	table_for_each(&stage->ranges, range) {
		ranges[count++] = *range;
		frames += range->frames;
	}
	qsort(ranges, count, sizeof(*ranges), by_number);
	slowest = MAX((double)(uint64_t)(frames * SLOWEST_SHARE), 1);
	if (frames >= 4)
		err = group_fill(&summary->slowest, stacks, ranges, count, (struct ranks){ frames - slowest, frames }) ?:
			      group_fill(&summary->usual, stacks, ranges, count,
					 (struct ranks){ frames / 4, frames * 3 / 4 });
	free(ranges);
	return err;
}

static struct stack_summary *summary_add(struct summary *summary, const struct stacks *stacks,
					 const struct sums *sums)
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
	return groups_fill(added, &names->stacks, stage);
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
	int err = sums_merge(&whole->all, made, &stage->all, 1);

	whole->samples += stage->samples;
	table_for_each(&stage->streams, part) {
		struct stream_sums *stream =
			table_get_or_add(&whole->streams, part->stream, sizeof(*stream));

		if (err || !stream)
			return -ENOMEM;
		stream->stream = part->stream;
		err = sums_merge(&stream->sums, &(size_t){ 0 }, &part->sums, 1);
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
