// SPDX-License-Identifier: MIT
#include "store/trace_merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/util.h"

#define BATCH_SIZE 1024

struct merge_input {
	struct merge_part part;
	struct id_map id_map;
	const struct event *next, *end;
	bool ended;
};

struct trace_merge {
	struct trace trace;
	struct heap queue; /* of the inputs, by the time of their next events */
	bool started, concluded;
	struct table loads;
	int filled;
	struct event events[BATCH_SIZE];
	size_t count;
	struct merge_input inputs[];
};

static int64_t start_of(const struct merge_input *from)
{
	return time_shift(from->part.trace->info.start.monotonic, from->part.shift);
}

static int64_t end_of(const struct merge_input *from)
{
	return time_shift(from->part.trace->info.end.monotonic, from->part.shift);
}

static void merge_extend(struct trace_merge *merge)
{
	struct trace_info *info = &merge->trace.info;

	for (size_t i = 0; i < merge->count; i++) {
		trace_start_by(info, start_of(&merge->inputs[i]));
		info->end.monotonic = MAX(info->end.monotonic, end_of(&merge->inputs[i]));
	}
}

/*
 * When a recording has ended, add a gap up to the start of the same board's next one. What the
 * board did in between is not known.
 */
static void note_pause(struct trace_merge *merge, const struct merge_input *ended)
{
	int64_t time = end_of(ended), until = INT64_MAX;

	for (const struct merge_input *other = merge->inputs; other < merge->inputs + merge->count;
	     other++)
		if (other != ended && other->part.origin == ended->part.origin && !other->ended)
			until = MIN(until, start_of(other));
	if (until != INT64_MAX && until > time)
		merge->events[merge->filled++] = (struct event){ .time = time,
								 .until = until - 1,
								 .pause = GAP_UNRECORDED,
								 .kind = EVENT_GAP,
								 .origin = ended->part.origin };
}

/* Gives 1, 0 at its end, or a negative errno. */
static int merge_input_fill(struct merge_input *from, struct error *error)
{
	int count = from->part.trace->read(from->part.trace, &from->next, error), status;

	if (count < 0)
		return count;
	from->end = count ? from->next + count : from->next;
	from->ended = !count;
	status = id_map_follow(&from->id_map);
	if (status == -ENOSPC)
		return error_set(error, status,
				 "together the traces have more than the limit of %d stages: "
				 "choose some with --pipeline or --module",
				 NAMES_MAX_STAGES);
	return status ? error_no_memory(error) : !!count;
}

static struct heap_entry entry_for(const struct trace_merge *merge, size_t index)
{
	const struct merge_input *from = &merge->inputs[index];

	return (struct heap_entry){ time_shift(from->next->time, from->part.shift), index, 0 };
}

static int merge_start(struct trace_merge *merge, struct error *error)
{
	merge->started = true;
	for (size_t i = 0; i < merge->count; i++) {
		int status = merge_input_fill(&merge->inputs[i], error);

		if (status < 0)
			return status;
		if (status && heap_push(&merge->queue, entry_for(merge, i)))
			return error_no_memory(error);
	}
	return 0;
}

static void merge_conclude(struct trace_merge *merge)
{
	struct trace_info *info = &merge->trace.info;

	merge->concluded = true;
	merge_extend(merge);
	for (const struct merge_input *from = merge->inputs; from < merge->inputs + merge->count;
	     from++)
		trace_add_flaws(info, &from->part.trace->info,
				merge->count > 1 ? from->part.name : NULL);
}

static int merge_step(struct trace_merge *merge, struct error *error)
{
	size_t index = merge->queue.entries[0].order;
	struct merge_input *from = &merge->inputs[index];
	int status;

	merge->events[merge->filled] = *from->next++;
	merge->filled += id_map_apply(&from->id_map, &merge->events[merge->filled]);
	status = from->next < from->end ? 1 : merge_input_fill(from, error);
	if (status > 0) {
		heap_replace(&merge->queue, entry_for(merge, index));
	} else if (!status) {
		heap_pop(&merge->queue);
		note_pause(merge, from);
	}
	return MIN(status, 0);
}

static int merge_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct trace_merge *merge = container_of(trace, struct trace_merge, trace);
	int status = merge->started ? 0 : merge_start(merge, error);

	*events = merge->events;
	for (merge->filled = 0; !status && merge->queue.count && merge->filled < BATCH_SIZE - 1;)
		status = merge_step(merge, error);
	if (!status && !merge->queue.count && !merge->concluded)
		merge_conclude(merge);
	return status ?: merge->filled;
}

static int merge_measure(struct trace *trace, struct error *error)
{
	struct trace_merge *merge = container_of(trace, struct trace_merge, trace);
	int status = 0;

	for (size_t i = 0; i < merge->count && !status; i++) {
		struct trace *inner = merge->inputs[i].part.trace;

		status = inner->measure(inner, error);
	}
	merge_extend(merge);
	return status;
}

static int merge_focus(struct trace *trace, int64_t from, int64_t to, struct error *error)
{
	struct trace_merge *merge = container_of(trace, struct trace_merge, trace);
	int status = 0;

	for (size_t i = 0; i < merge->count && !status; i++) {
		const struct merge_part *part = &merge->inputs[i].part;

		status = trace_focus(part->trace, from, to, part->shift, error);
	}
	return status;
}

static void merge_close(struct trace *trace)
{
	struct trace_merge *merge = container_of(trace, struct trace_merge, trace);

	for (size_t i = 0; i < merge->count; i++) {
		merge->inputs[i].part.trace->close(merge->inputs[i].part.trace);
		id_map_release(&merge->inputs[i].id_map);
	}
	table_release(&merge->loads);
	heap_release(&merge->queue);
	names_release(&trace->names);
	free(merge);
}

#define KEEP_IF_SHARED(info, other, field) \
	((info)->field[0] *= !strcmp((info)->field, (other)->field))

/*
 * Take each board's clock error from its first dump, since its other dumps are aligned by that one.
 */
static void merge_clock_errors(struct trace_merge *merge)
{
	int64_t *errors = merge->trace.info.clock_errors;
	size_t past = 0;

	for (const struct merge_input *from = merge->inputs; from < merge->inputs + merge->count;
	     from++) {
		size_t origin = from->part.origin;

		if (origin < past)
			continue;
		memcpy(errors + origin, from->part.trace->info.clock_errors,
		       (UINT8_MAX + 1 - origin) * sizeof(*errors));
		past = origin + 1;
	}
}

/*
 * Fill in the merged trace's info. It keeps the texts that all parts agree on, and starts when the
 * earliest part does.
 */
static void merge_describe(struct trace_merge *merge, const struct trace_info *given)
{
	const struct merge_input *first = merge->inputs;
	struct trace_info *info = &merge->trace.info;
	int64_t start = INT64_MAX;

	trace_describe(info, &first->part.trace->info);
	merge_clock_errors(merge);
	if (!first->part.shift)
		info->first = first->part.trace->info.first;
	if (given)
		memcpy(info->remarks, given->remarks, sizeof(info->remarks));
	for (const struct merge_input *from = first; from < first + merge->count; from++)
		start = MIN(start, start_of(from));
	info->start = info->end = (struct clock_pair){ start, 0 };
	for (const struct merge_input *from = first; from < first + merge->count; from++) {
		const struct trace_info *other = &from->part.trace->info;

		if (!info->start.wall && other->start.wall)
			info->start.wall = MAX(other->start.wall - (start_of(from) - start), 0);
		KEEP_IF_SHARED(info, other, boot_id);
		KEEP_IF_SHARED(info, other, host);
		KEEP_IF_SHARED(info, other, command);
		KEEP_IF_SHARED(info, other, options);
		KEEP_IF_SHARED(info, other, trigger);
	}
}

int trace_merge_open(struct trace **trace, const struct merge_part *parts, size_t count,
		     const struct filter *filter, const struct trace_info *info,
		     struct error *error)
{
	struct trace_merge *merge = calloc(1, sizeof(*merge) + count * sizeof(merge->inputs[0]));

	if (!merge) {
		while (count--)
			parts[count].trace->close(parts[count].trace);
		return error_no_memory(error);
	}
	merge->trace.read = merge_read;
	merge->trace.measure = merge_measure;
	merge->trace.focus = merge_focus;
	merge->trace.close = merge_close;
	merge->count = count;
	for (size_t i = 0; i < count; i++)
		merge->inputs[i] =
			(struct merge_input){ .part = parts[i],
					      .id_map = { .from = &parts[i].trace->names,
							  .to = &merge->trace.names,
							  .filter = *filter,
							  .loads = count > 1 ? &merge->loads : NULL,
							  .label = parts[i].label,
							  .shift = parts[i].shift,
							  .origin = parts[i].origin } };
	merge_describe(merge, info);
	*trace = &merge->trace;
	return 0;
}
