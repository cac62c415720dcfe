// SPDX-License-Identifier: MIT
/*
 * A track is a thread, or the spans of one async id. Each moment of a track is the own time of the
 * span that began last and is still open. That also holds for spans that cross, as a GPU's may.
 */
#include "profile/nested_spans.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/stream_row.h"
#include "profile/span_row.h"

/* Past this many stacks, or the greatest depth, a span's time shows as its caller's. */
#define MAX_STACKS (1U << 20)

/* The spans of one name (the stage), in all threads of one name (the stream). */
struct span_stream {
	struct span_row row;
	/* The sum over all streams of its stage; NULL while this is the only one. */
	struct span_row *whole;
	struct span_lengths lengths;
	struct span_stream *next; /* of its stage */
	uint32_t stage, stream;
};

struct span_stage {
	struct span_stream *stream_rows;
	uint32_t last_stack; /* the head of the list of stacks whose innermost span is this stage */
};

struct track {
	uint64_t key;
	struct open_span *innermost;
	int64_t counted_until;
};

/*
 * The open spans of one name on one track. With it, the total time of a function that calls itself
 * is counted only once.
 */
struct recursion {
	uint64_t key;
	struct span_stream *stream_row;
	struct track *track;
	int64_t counted_until;
	size_t depth;
};

struct open_span {
	struct open_span *outer, *inner;
	struct span_stream *stream_row;
	struct recursion *recursion;
	int64_t begin, key;
	uint32_t thread, stack;
};

struct stack_sum {
	double own;
	uint32_t previous; /* the next in the list of stacks that end in the same stage */
};

/* A table whose entries come and go with each span. Removed entries are kept for reuse. */
struct pool {
	struct table table;
	struct spare {
		struct spare *next;
	} * spares;
};

struct nested_spans {
	const struct lineage *lineage;
	int64_t first_time, last_time;
	struct span_stage *stages; /* by id */
	size_t stage_capacity;
	struct table stream_rows;
	struct pool open, tracks, recursions;

	bool keeps_tree;
	/* The stack with id N is at index N - 1. Its function is the id of a stage. */
	struct stack *stacks;
	struct stack_sum *sums;
	size_t stack_count, stack_capacity, sum_capacity;
	struct table stack_index;
};

/* The entry for @key, which is all zeroes if it is new. NULL when out of memory. */
static void *pool_get(struct pool *pool, uint64_t key, size_t size)
{
	struct spare *entry = table_get(&pool->table, key);

	if (entry)
		return entry;
	pool->spares = pool->spares ?: calloc(1, size);
	entry = pool->spares;
	if (!entry || table_put(&pool->table, key, entry))
		return NULL;
	pool->spares = entry->next;
	return memset(entry, 0, size);
}

static void pool_put(struct pool *pool, uint64_t key)
{
	struct spare *entry = table_remove(&pool->table, key);

	entry->next = pool->spares;
	pool->spares = entry;
}

static void pool_release(struct pool *pool)
{
	table_free_all(&pool->table);
	for (struct spare *next; pool->spares; pool->spares = next) {
		next = pool->spares->next;
		free(pool->spares);
	}
}

struct nested_spans *nested_spans_new(const struct lineage *lineage, bool keeps_tree)
{
	struct nested_spans *spans = malloc(sizeof(*spans));

	if (spans)
		*spans = (struct nested_spans){ .lineage = lineage,
						.first_time = EVENT_TIME_LIMIT,
						.last_time = -EVENT_TIME_LIMIT,
						.keeps_tree = keeps_tree };
	return spans;
}

void nested_spans_free(struct nested_spans *spans)
{
	struct span_stream *stream_row;

	if (!spans)
		return;
	table_for_each(&spans->stream_rows, stream_row) {
		span_row_release(&stream_row->row);
		span_lengths_release(&stream_row->lengths);
		if (stream_row->whole && !stream_row->next) {
			span_row_release(stream_row->whole);
			free(stream_row->whole);
		}
	}
	table_free_all(&spans->stream_rows);
	pool_release(&spans->open);
	pool_release(&spans->tracks);
	pool_release(&spans->recursions);
	table_release(&spans->stack_index);
	free(spans->stages);
	free(spans->stacks);
	free(spans->sums);
	free(spans);
}

static struct span_stream *stream_row_get(struct nested_spans *spans, const struct event *event)
{
	uint64_t key = (uint64_t)event->stage << 32 | event->stream;
	struct span_stream *stream_row = table_get(&spans->stream_rows, key), *other;

	if (stream_row || array_reserve(spans->stages, spans->stage_capacity, event->stage + 1))
		return stream_row;
	other = spans->stages[event->stage].stream_rows;
	if (other && !other->whole && !(other->whole = span_row_copy(&other->row)))
		return NULL;
	stream_row = malloc(sizeof(*stream_row));
	if (!stream_row || table_put(&spans->stream_rows, key, stream_row)) {
		free(stream_row);
		return NULL;
	}
	*stream_row = (struct span_stream){ .whole = other ? other->whole : NULL,
					    .next = other,
					    .stage = event->stage,
					    .stream = event->stream };
	return spans->stages[event->stage].stream_rows = stream_row;
}

/* Visit a stream's row, and then the row of its whole stage if that is a separate one. */
#define for_each_row(each, stream_row)                              \
	for (struct span_row * (each) = &(stream_row)->row; (each); \
	     (each) = (each) == (stream_row)->whole ? NULL : (stream_row)->whole)

/* Move *@counted_until on to @time, and give how much of that lies in the window. */
static double time_count(const struct nested_spans *spans, int64_t *counted_until, int64_t time)
{
	int64_t from = MAX(*counted_until, spans->lineage->window.from);
	int64_t to = MIN(time, spans->lineage->window.to);

	*counted_until = MAX(*counted_until, time);
	return to > from ? (double)(to - from) : 0;
}

static void track_count(struct nested_spans *spans, struct track *track, int64_t time)
{
	const struct open_span *span = track->innermost;
	double own = time_count(spans, &track->counted_until, time);

	for_each_row(row, span->stream_row)
		row->own += own;
	if (span->stack)
		spans->sums[span->stack - 1].own += own;
}

static void recursion_count(struct nested_spans *spans, struct recursion *recursion)
{
	double total =
		time_count(spans, &recursion->counted_until, recursion->track->counted_until);

	for_each_row(row, recursion->stream_row)
		row->total += total;
}

/* An async span may lie within one of another process, but each process has its own tree. */
static int span_find_stack(struct nested_spans *spans, struct open_span *span)
{
	struct vertex *const *vertices = spans->lineage->graph.vertices;
	const struct open_span *outer = span->outer;
	uint32_t stage = span->stream_row->stage, caller = STACK_EMPTY, depth = 1;
	uint64_t key;

	if (outer && outer->stack &&
	    vertices[outer->stream_row->stage]->module == vertices[stage]->module) {
		caller = outer->stack;
		depth += spans->stacks[caller - 1].depth;
	}
	key = (uint64_t)caller << 32 | stage;
	span->stack = (uintptr_t)table_get(&spans->stack_index, key);
	if (!span->stack && (depth > STACKS_MAX_DEPTH || spans->stack_count >= MAX_STACKS))
		span->stack = caller;
	if (span->stack)
		return 0;
	if (array_reserve(spans->stacks, spans->stack_capacity, spans->stack_count + 1) ||
	    array_reserve(spans->sums, spans->sum_capacity, spans->stack_count + 1) ||
	    table_put(&spans->stack_index, key, (void *)(spans->stack_count + 1)))
		return -ENOMEM;
	spans->stacks[spans->stack_count] = (struct stack){ caller, stage, depth };
	spans->sums[spans->stack_count].previous = spans->stages[stage].last_stack;
	span->stack = spans->stages[stage].last_stack = ++spans->stack_count;
	return 0;
}

/*
 * Keys and tracks are unique only within one imported file. Each file's spans have a thread id of
 * their own, so mixing that in makes the key unique in a merge.
 */
static uint64_t key_in_file(const struct event *event, int64_t key)
{
	return (uint64_t)key ^ (uint64_t)event->thread * 0x9e3779b97f4a7c15ULL;
}

static int take_begin(struct nested_spans *spans, struct span_stream *stream_row,
		      const struct event *event)
{
	bool is_summary = spans->lineage->names->stages[event->stage].flags & STAGE_SUMMARY;
	/* Summaries share a track of their own, on which all time counts as counted already. */
	uint64_t track_key = key_in_file(event, is_summary ? -1 : event->track);
	uint64_t recursion_key = hash_mix(hash_mix(1, track_key), event->stage);
	bool counts = event->time <= spans->lineage->window.to;
	struct track *track = pool_get(&spans->tracks, track_key, sizeof(*track));
	struct recursion *recursion =
		pool_get(&spans->recursions, recursion_key, sizeof(*recursion));
	struct open_span *span =
		pool_get(&spans->open, key_in_file(event, event->key), sizeof(*span));

	if (!track || !recursion || !span)
		return -ENOMEM;
	if (track->innermost) {
		track_count(spans, track, event->time);
		track->innermost->inner = span;
	} else {
		*track = (struct track){ .key = track_key,
					 .counted_until = is_summary ? INT64_MAX : event->time };
	}
	if (!recursion->depth++)
		*recursion = (struct recursion){ recursion_key, stream_row, track,
						 track->counted_until, 1 };
	*span = (struct open_span){ track->innermost, NULL,	  stream_row,	recursion,
				    event->time,      event->key, event->thread };
	track->innermost = span;
	for_each_row(row, stream_row) {
		row->open++;
		row->ongoing += counts;
	}
	return spans->keeps_tree ? span_find_stack(spans, span) : 0;
}

static void span_leave(struct nested_spans *spans, struct open_span *span, int64_t time)
{
	bool was_counted = MAX(time, span->begin) <= spans->lineage->window.to;
	struct recursion *recursion = span->recursion;
	struct track *track = recursion->track;

	track_count(spans, track, time);
	*(span->inner ? &span->inner->outer : &track->innermost) = span->outer;
	if (span->outer)
		span->outer->inner = span->inner;
	if (!--recursion->depth) {
		recursion_count(spans, recursion);
		pool_put(&spans->recursions, recursion->key);
	}
	if (!track->innermost)
		pool_put(&spans->tracks, track->key);
	for_each_row(row, span->stream_row) {
		row->open--;
		row->ongoing -= was_counted;
	}
}

static void observe(const struct nested_spans *spans, struct visit visit,
		    const struct open_span *span)
{
	const struct visit_observer *observer = &spans->lineage->observer;

	visit.timed = visit.opened.seen = span;
	visit.begin = span ? MIN(span->begin, visit.end) : visit.end;
	visit.opened.thread = span ? span->thread : 0;
	visit.opened.time = span ? span->begin : 0;
	observer->see(observer->context, &visit);
}

static int take_end(struct nested_spans *spans, struct span_stream *stream_row,
		    const struct event *event)
{
	struct open_span *span = table_get(&spans->open.table, key_in_file(event, event->key));
	int64_t end = event->time, begin = span ? MIN(span->begin, end) : INT64_MAX;

	if (span)
		span_leave(spans, span, end);
	if (spans->lineage->observer.see)
		observe(spans,
			(struct visit){ .fate = FRAME_COMPLETED,
					.end = end,
					.key = event->key,
					.stage = event->stage,
					.stream = event->stream,
					.thread = event->thread,
					.event = event },
			span);
	if (span)
		pool_put(&spans->open, key_in_file(event, event->key));
	if (!window_holds(spans->lineage->window, end))
		return 0;
	if (begin != INT64_MAX &&
	    span_lengths_add(&stream_row->lengths, stream_row->row.timed, end - begin))
		return -ENOMEM;
	for_each_row(row, stream_row)
		if (span_row_complete(row, begin, end))
			return -ENOMEM;
	return 0;
}

int nested_spans_take(struct nested_spans *spans, const struct event *event)
{
	struct span_stream *stream_row = stream_row_get(spans, event);

	if (!stream_row)
		return -ENOMEM;
	spans->first_time = MIN(spans->first_time, event->time);
	spans->last_time = MAX(spans->last_time, event->time);
	if (event->kind == EVENT_END)
		return take_end(spans, stream_row, event);
	/* Only a forged dump has a key twice. */
	if (table_get(&spans->open.table, key_in_file(event, event->key)))
		return 0;
	return take_begin(spans, stream_row, event);
}

void nested_spans_settle(struct nested_spans *spans)
{
	struct recursion *recursion;

	table_for_each(&spans->recursions.table, recursion)
		recursion_count(spans, recursion);
}

void nested_spans_finish(const struct nested_spans *spans)
{
	const struct open_span *span;

	if (!spans->lineage->observer.see)
		return;
	table_for_each(&spans->open.table, span)
		observe(spans,
			(struct visit){ .fate = FRAME_ONGOING,
					.left_open = true,
					.end = spans->lineage->last_time,
					.key = span->key,
					.stage = span->stream_row->stage,
					.stream = span->stream_row->stream,
					.thread = span->thread },
			span);
}

/* The figures of @row, whose spans are those of the stream rows from @first up to @end. */
static int row_figures(const struct nested_spans *spans, const struct span_row *row,
		       const struct span_stream *first, const struct span_stream *end,
		       struct figures *figures)
{
	double extent = time_count(spans, &(int64_t){ spans->first_time }, spans->last_time);
	struct tally lengths = TALLY_EMPTY;
	int err = 0;

	for (const struct span_stream *stream_row = first; stream_row != end && !err;
	     stream_row = stream_row->next)
		err = span_lengths_sum(&stream_row->lengths, stream_row->row.timed, &lengths);
	if (!err)
		span_row_figures(row, &lengths, extent, figures);
	histogram_release(&lengths.latencies);
	return err;
}

static const struct span_stage *stage_of(const struct nested_spans *spans, uint32_t id)
{
	static const struct span_stage unused;

	return id < spans->stage_capacity ? &spans->stages[id] : &unused;
}

int nested_spans_figures(const struct nested_spans *spans, uint32_t stage, struct figures *figures)
{
	static const struct span_row unused;
	const struct span_stream *stream_rows = stage_of(spans, stage)->stream_rows;

	return row_figures(spans, stream_rows ? stream_rows->whole ?: &stream_rows->row : &unused,
			   stream_rows, NULL, figures);
}

int nested_spans_streams(const struct nested_spans *spans, struct process_summary *process)
{
	const struct span_stream *first = stage_of(spans, process->stage)->stream_rows, *stream_row;
	size_t count = 0;

	for (stream_row = first; stream_row; stream_row = stream_row->next)
		count++;
	process->streams = calloc(MAX(count, 1U), sizeof(*process->streams));
	if (!process->streams)
		return -ENOMEM;
	for (stream_row = first; stream_row; stream_row = stream_row->next) {
		struct stream_summary *stream = &process->streams[process->stream_count];

		stream->name = spans->lineage->names->streams[stream_row->stream];
		if (row_figures(spans, &stream_row->row, stream_row, stream_row->next,
				&stream->figures))
			return -ENOMEM;
		process->stream_count += figures_are_used(&stream->figures);
	}
	return 0;
}

/* @times has room for every stack. */
static int module_fill(struct module_summary *module, const struct nested_spans *spans,
		       const struct stacks *stacks, struct stack_time *times,
		       struct summary *summary)
{
	size_t count = 0;

	for (size_t i = 0; i < module->process_count; i++)
		for (uint32_t id = stage_of(spans, module->processes[i].stage)->last_stack; id;
		     id = spans->sums[id - 1].previous)
			times[count++] = (struct stack_time){ id, { spans->sums[id - 1].own, 0 } };
	if (!count)
		return 0;
	module->calls = summary_add_stacks(summary, stacks, times, count);
	return module->calls ? 0 : -ENOMEM;
}

/* The functions borrow the stages' names, which outlive the summary. */
int nested_spans_trees(const struct nested_spans *spans, struct summary *summary)
{
	const struct names *names = spans->lineage->names;
	struct stacks stacks = { .items = spans->stacks, .count = spans->stack_count };
	struct stack_time *times;
	int err;

	if (!stacks.count)
		return 0;
	stacks.functions = calloc(names->stage_count, sizeof(*stacks.functions));
	times = calloc(stacks.count, sizeof(*times));
	err = stacks.functions && times ? 0 : -ENOMEM;
	for (; !err && stacks.function_count < names->stage_count; stacks.function_count++)
		stacks.functions[stacks.function_count].name =
			names->stages[stacks.function_count].process;
	for (size_t i = 0; i < summary->pipeline_count; i++)
		for (size_t j = 0; j < summary->pipelines[i].module_count && !err; j++)
			err = module_fill(&summary->pipelines[i].modules[j], spans, &stacks, times,
					  summary);
	free(stacks.functions);
	free(times);
	return err;
}
