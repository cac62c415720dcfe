// SPDX-License-Identifier: MIT
#include "store/blend.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/util.h"

#define BATCH_SIZE 1024

struct tributary {
	struct blend_part part;
	struct alias alias;
	const struct event *next, *end;
	bool ended;
};

struct blend {
	struct trace trace;
	struct heap queue; /* of the tributaries, by the time of their next events */
	bool started, concluded;
	struct table loads;
	int filled;
	struct event events[BATCH_SIZE];
	size_t count;
	struct tributary tributaries[];
};

static int64_t start_of(const struct tributary *from)
{
	return time_shift(from->part.trace->info.start.monotonic, from->part.shift);
}

static int64_t end_of(const struct tributary *from)
{
	return time_shift(from->part.trace->info.end.monotonic, from->part.shift);
}

static void blend_extend(struct blend *blend)
{
	struct trace_info *info = &blend->trace.info;

	for (size_t i = 0; i < blend->count; i++) {
		trace_start_by(info, start_of(&blend->tributaries[i]));
		info->end.monotonic = MAX(info->end.monotonic, end_of(&blend->tributaries[i]));
	}
}

/* What a board did between two of its recordings is not known. */
static void note_pause(struct blend *blend, const struct tributary *ended)
{
	int64_t time = end_of(ended), until = INT64_MAX;

	for (const struct tributary *other = blend->tributaries;
	     other < blend->tributaries + blend->count; other++)
		if (other != ended && other->part.origin == ended->part.origin && !other->ended)
			until = MIN(until, start_of(other));
	if (until != INT64_MAX && until > time)
		blend->events[blend->filled++] = (struct event){ .time = time,
								 .until = until - 1,
								 .kind = EVENT_GAP,
								 .origin = ended->part.origin };
}

/* Gives 1, 0 at its end, or a negative errno. */
static int tributary_fill(struct tributary *from, struct error *error)
{
	int count = from->part.trace->read(from->part.trace, &from->next, error), status;

	if (count < 0)
		return count;
	from->end = count ? from->next + count : from->next;
	from->ended = !count;
	status = alias_follow(&from->alias);
	if (status == -ENOSPC)
		return error_set(error, status,
				 "together the traces have more than the limit of %d stages: "
				 "choose some with --pipeline or --module",
				 NAMES_MAX_STAGES);
	return status ? error_no_memory(error) : !!count;
}

static struct heap_entry entry_for(const struct blend *blend, size_t index)
{
	const struct tributary *from = &blend->tributaries[index];

	return (struct heap_entry){ time_shift(from->next->time, from->part.shift), index, 0 };
}

static int blend_start(struct blend *blend, struct error *error)
{
	blend->started = true;
	for (size_t i = 0; i < blend->count; i++) {
		int status = tributary_fill(&blend->tributaries[i], error);

		if (status < 0)
			return status;
		if (status && heap_push(&blend->queue, entry_for(blend, i)))
			return error_no_memory(error);
	}
	return 0;
}

static void blend_conclude(struct blend *blend)
{
	struct trace_info *info = &blend->trace.info;

	blend->concluded = true;
	blend_extend(blend);
	for (const struct tributary *from = blend->tributaries;
	     from < blend->tributaries + blend->count; from++)
		trace_add_flaws(info, &from->part.trace->info,
				blend->count > 1 ? from->part.name : NULL);
}

static int blend_step(struct blend *blend, struct error *error)
{
	size_t index = blend->queue.entries[0].order;
	struct tributary *from = &blend->tributaries[index];
	int status;

	blend->events[blend->filled] = *from->next++;
	blend->filled += alias_apply(&from->alias, &blend->events[blend->filled]);
	status = from->next < from->end ? 1 : tributary_fill(from, error);
	if (status > 0) {
		heap_replace(&blend->queue, entry_for(blend, index));
	} else if (!status) {
		heap_pop(&blend->queue);
		note_pause(blend, from);
	}
	return MIN(status, 0);
}

static int blend_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct blend *blend = container_of(trace, struct blend, trace);
	int status = blend->started ? 0 : blend_start(blend, error);

	*events = blend->events;
	for (blend->filled = 0; !status && blend->queue.count && blend->filled < BATCH_SIZE - 1;)
		status = blend_step(blend, error);
	if (!status && !blend->queue.count && !blend->concluded)
		blend_conclude(blend);
	return status ?: blend->filled;
}

static int blend_measure(struct trace *trace, struct error *error)
{
	struct blend *blend = container_of(trace, struct blend, trace);
	int status = 0;

	for (size_t i = 0; i < blend->count && !status; i++) {
		struct trace *inner = blend->tributaries[i].part.trace;

		status = inner->measure(inner, error);
	}
	blend_extend(blend);
	return status;
}

static int blend_focus(struct trace *trace, int64_t from, int64_t to, struct error *error)
{
	struct blend *blend = container_of(trace, struct blend, trace);
	int status = 0;

	for (size_t i = 0; i < blend->count && !status; i++) {
		const struct blend_part *part = &blend->tributaries[i].part;

		status = trace_focus(part->trace, from, to, part->shift, error);
	}
	return status;
}

static void blend_close(struct trace *trace)
{
	struct blend *blend = container_of(trace, struct blend, trace);

	for (size_t i = 0; i < blend->count; i++) {
		blend->tributaries[i].part.trace->close(blend->tributaries[i].part.trace);
		alias_release(&blend->tributaries[i].alias);
	}
	table_release(&blend->loads);
	heap_release(&blend->queue);
	names_release(&trace->names);
	free(blend);
}

#define KEEP_IF_SHARED(info, other, member) \
	((info)->member[0] *= !strcmp((info)->member, (other)->member))

/* The whole has what its parts agree on, and starts with the earliest. */
static void blend_describe(struct blend *blend, const struct trace_info *given)
{
	const struct tributary *first = blend->tributaries;
	struct trace_info *info = &blend->trace.info;
	int64_t start = INT64_MAX;

	trace_describe(info, &first->part.trace->info);
	if (!first->part.shift)
		info->first = first->part.trace->info.first;
	if (given)
		memcpy(info->remarks, given->remarks, sizeof(info->remarks));
	for (const struct tributary *from = first; from < first + blend->count; from++)
		start = MIN(start, start_of(from));
	info->start = info->end = (struct clock_pair){ start, 0 };
	for (const struct tributary *from = first; from < first + blend->count; from++) {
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

int blend_open(struct trace **trace, const struct blend_part *parts, size_t count,
	       const struct filter *filter, const struct trace_info *info, struct error *error)
{
	struct blend *blend = calloc(1, sizeof(*blend) + count * sizeof(blend->tributaries[0]));

	if (!blend) {
		while (count--)
			parts[count].trace->close(parts[count].trace);
		return error_no_memory(error);
	}
	blend->trace.read = blend_read;
	blend->trace.measure = blend_measure;
	blend->trace.focus = blend_focus;
	blend->trace.close = blend_close;
	blend->count = count;
	for (size_t i = 0; i < count; i++)
		blend->tributaries[i] =
			(struct tributary){ .part = parts[i],
					    .alias = { .from = &parts[i].trace->names,
						       .to = &blend->trace.names,
						       .filter = *filter,
						       .loads = count > 1 ? &blend->loads : NULL,
						       .label = parts[i].label,
						       .shift = parts[i].shift,
						       .origin = parts[i].origin } };
	blend_describe(blend, info);
	*trace = &blend->trace;
	return 0;
}
