// SPDX-License-Identifier: MIT
/*
 * Yields the events of a Chrome trace in time order. Another producer's spans are paired here, by
 * how they nest. Each becomes a begin and an end, whose key is the index of the begin in the file.
 * The end's argument is its own index in the file. The begin's track is its thread, or its async
 * id.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "formats/import/chrome_file.h"
#include "store/columns.h"

#define BATCH_SIZE 1024
/* An async end searches at most this many open spans of its id for the one that it closes. */
#define MAX_SEARCH 1024
/* The largest double that fits in an int64_t. */
#define GREATEST_VALUE 0x1.fffffffffffffp62

struct open_span {
	struct open_span *outer;
	uint64_t index;
	uint32_t site, thread;
	int64_t begin; /* used only for a span that has separate begin and end events */
};

struct chrome_reader {
	struct trace trace;
	const struct chrome_file *file;
	uint32_t tag;
	const char *const *wanted;
	double *times; /* if set, spans are added to it and not yielded */
	struct heap cursor, nested; /* positions in the file's two event sorters */
	struct heap
		/*
		 * The pending ends of SPAN_WHOLE spans. An entry's order is the span's index, and
		 * its value holds the site and the thread.
		 */
		ends;
	struct table stacks; /* the innermost open span, by span.stack */
	/* For each site, thread and counter, the id in the names plus one, from its first use. */
	uint32_t *stages, *streams, *gauges;
	int count;
	struct event events[BATCH_SIZE];
};

static bool is_wanted(const struct chrome_reader *reader, const char *module, const char *process)
{
	for (const char *const *pattern = reader->wanted; pattern && *pattern; pattern++)
		if (pattern_matches_stage(*pattern, module, process))
			return true;
	return false;
}

static int name_site(struct chrome_reader *reader, uint32_t number)
{
	const struct spans *spans = &reader->file->spans;
	const struct span_label *site = &spans->sites.labels[number];
	const struct span_label *process = &spans->processes.labels[site->process];
	bool has_row = !site->has_no_row || site->is_summary ||
		       is_wanted(reader, process->name, site->name);
	uint32_t flags = STAGE_NESTED | STAGE_TRACKED | (site->is_summary ? STAGE_SUMMARY : 0);
	int id = names_stage(&reader->trace.names, process->pipeline ?: CHROME_PIPELINE,
			     process->name, has_row ? site->name : SPANS_OTHER, flags, DOMAIN_ALL);

	reader->stages[number] = id + 1;
	return MIN(id, 0);
}

static int name_thread(struct chrome_reader *reader, uint32_t number)
{
	int id =
		names_stream(&reader->trace.names, reader->file->spans.threads.labels[number].name);

	reader->streams[number] = id + 1;
	return MIN(id, 0);
}

static int yield(struct chrome_reader *reader, const struct open_span *span, uint8_t kind,
		 int64_t time, uint64_t arg)
{
	int status;

	if (reader->times)
		return 0;
	status = reader->stages[span->site] ? 0 : name_site(reader, span->site);
	if (!status && !reader->streams[span->thread])
		status = name_thread(reader, span->thread);
	reader->events[reader->count++] =
		(struct event){ .time = time,
				.key = span->index,
				.arg = arg,
				.stage = reader->stages[span->site] - 1,
				.stream = reader->streams[span->thread] - 1,
				.thread = reader->tag,
				.kind = kind };
	return status;
}

static int yield_reading(struct chrome_reader *reader, const struct span *reading)
{
	const struct spans *spans = &reader->file->spans;
	const struct span_label *counter = &spans->counters.labels[reading->site];
	const struct span_label *process = &spans->processes.labels[counter->process];
	char whole[2 * NAMES_MAX_LENGTH + 2], name[NAMES_MAX_LENGTH + 1];
	int power, id = (int)reader->gauges[reading->site] - 1;
	const char *unit = spans_counter_unit(counter, &power);

	if (id < 0) {
		snprintf(whole, sizeof(whole), "%s/%s", process->name, counter->name);
		names_fit(name, whole, strlen(whole));
		id = names_stage(&reader->trace.names, process->pipeline ?: CHROME_PIPELINE, name,
				 unit, STAGE_NESTED | STAGE_GAUGE, DOMAIN_ALL);
		if (id < 0)
			return id;
		reader->gauges[reading->site] = id + 1;
	}
	reader->events[reader->count++] = (struct event){
		.time = reading->time,
		.value = llround(fmin(reading->value * pow(10, power), GREATEST_VALUE)),
		.stage = id,
		.kind = EVENT_GAUGE
	};
	return 0;
}

static int open_span(struct chrome_reader *reader, uint64_t stack, const struct open_span *span)
{
	struct open_span *copy = malloc(sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = *span;
	copy->outer = table_get(&reader->stacks, stack);
	if (!table_put(&reader->stacks, stack, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

enum match {
	SAME_ID,
	SAME_PROCESS,
	SAME_NAME,
	SAME_SITE
};

static enum match match_of(const struct spans *spans, const struct open_span *begin,
			   const struct span *end)
{
	const struct span_label *sites = spans->sites.labels, *threads = spans->threads.labels;
	bool named = end->site != SPANS_NO_SITE;

	if (begin->site == end->site)
		return SAME_SITE;
	if (named && sites[begin->site].name_hash == sites[end->site].name_hash &&
	    !strcmp(sites[begin->site].name, sites[end->site].name))
		return SAME_NAME;
	if (threads[begin->thread].process != threads[end->thread].process)
		return SAME_ID;
	return named ? SAME_PROCESS : SAME_SITE;
}

/*
 * Find the open span that @end closes. On a thread, that is the innermost. Async spans with one id
 * may overlap without nesting, and then only their names tell them apart. An id should be global,
 * but many producers number them in each process, so a span of the end's own process is preferred.
 */
static struct open_span **find_span(const struct spans *spans, struct open_span **top,
				    const struct span *end)
{
	struct open_span **link = top, **best = end->site == SPANS_NO_SITE ? top : NULL;
	enum match closest = SAME_ID;

	if (!end->is_async)
		return top;
	for (int steps = 0; *link && steps < MAX_SEARCH && closest != SAME_SITE; steps++) {
		enum match match = match_of(spans, *link, end);

		if (match > closest) {
			best = link;
			closest = match;
		}
		link = &(*link)->outer;
	}
	return best;
}

static int close_span(struct chrome_reader *reader, const struct span *end,
		      const struct open_span *alone)
{
	struct open_span *top = table_remove(&reader->stacks, end->stack);
	struct open_span **link = top ? find_span(&reader->file->spans, &top, end) : NULL;
	struct open_span *span = link ? *link : NULL;
	int status = 0;

	if (span)
		*link = span->outer;
	if (span && reader->times)
		reader->times[span->site] += (double)(end->time - span->begin);
	/* An end that has neither a begin nor a name belongs to no row, and is skipped. */
	if (span || end->site != SPANS_NO_SITE)
		status = yield(reader, span ?: alone, EVENT_END, end->time, end->index);
	free(span);
	return top && table_put(&reader->stacks, end->stack, top) ? -ENOMEM : status;
}

static int take_span(struct chrome_reader *reader, const struct span *span)
{
	struct open_span open = { NULL, span->index, span->site, span->thread, span->time };
	uint64_t track = span->is_async ? span->stack : span->thread;
	int status = 0;

	event_sorter_advance(&reader->file->nested, &reader->nested);
	if (span->part == SPAN_READING)
		return reader->times ? 0 : yield_reading(reader, span);
	if (span->part == SPAN_END)
		return close_span(reader, span, &open);
	if (span->part == SPAN_WHOLE && reader->times)
		reader->times[span->site] += (double)span->length;
	else if (span->part == SPAN_BEGIN)
		status = open_span(reader, span->stack, &open);
	else if (span->part == SPAN_WHOLE)
		status =
			heap_push(&reader->ends,
				  (struct heap_entry){ span->time + span->length, span->index,
						       (uint64_t)span->site << 32 | span->thread });
	return status ?: yield(reader, &open, EVENT_BEGIN, span->time, track);
}

static int take_end(struct chrome_reader *reader)
{
	struct heap_entry end = reader->ends.entries[0];
	struct open_span span = { NULL, end.order, end.value >> 32, (uint32_t)end.value };

	heap_pop(&reader->ends);
	return yield(reader, &span, EVENT_END, end.time, end.order);
}

static void take_item(struct chrome_reader *reader, const struct chrome_item *item)
{
	struct event *event = &reader->events[reader->count++];

	event_sorter_advance(&reader->file->events, &reader->cursor);
	*event = item->event;
	if (item->order & CHROME_ORDER_OWN && event_has_stage(event))
		event->stage = reader->file->own_stages[event->stage].id;
}

static int64_t next_time(const struct heap *heap)
{
	return heap->count ? heap->entries[0].time : INT64_MAX;
}

static int reader_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct chrome_reader *reader = container_of(trace, struct chrome_reader, trace);
	const struct chrome_file *file = reader->file;
	int status = 0;

	*events = reader->events;
	for (reader->count = 0; reader->count < BATCH_SIZE && !status;) {
		int64_t item = next_time(&reader->cursor), span = next_time(&reader->nested);

		if (reader->ends.count && next_time(&reader->ends) <= MIN(item, span))
			status = take_end(reader);
		else if (span < item)
			status = take_span(reader,
					   event_sorter_peek(&file->nested, &reader->nested));
		else if (reader->cursor.count)
			take_item(reader, event_sorter_peek(&file->events, &reader->cursor));
		else
			break;
	}
	if (status == -ENOSPC)
		return error_set(error, status,
				 "the trace has more than the limit of %d kinds of span",
				 NAMES_MAX_NESTED);
	return status ? error_no_memory(error) : reader->count;
}

static int reader_measure(struct trace *trace, struct error *error)
{
	return 0;
}

static void reader_close(struct trace *trace)
{
	struct chrome_reader *reader = container_of(trace, struct chrome_reader, trace);
	struct open_span *span, *outer;

	table_for_each(&reader->stacks, span) {
		for (; span; span = outer) {
			outer = span->outer;
			free(span);
		}
	}
	table_release(&reader->stacks);
	heap_release(&reader->cursor);
	heap_release(&reader->nested);
	heap_release(&reader->ends);
	names_release(&trace->names);
	free(reader->stages);
	free(reader->streams);
	free(reader->gauges);
	free(reader);
}

static bool reader_piece(struct trace *trace, size_t *position, struct trace_piece *piece)
{
	const struct chrome_file *file = container_of(trace, struct chrome_reader, trace)->file;

	if (*position == file->piece_count)
		return false;
	*piece = file->pieces[(*position)++];
	return true;
}

int chrome_reader_open(struct trace **trace, const struct chrome_file *file, uint32_t tag,
		       const char *const *wanted, struct error *error)
{
	struct chrome_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_no_memory(error);
	reader->trace.info = file->info;
	reader->trace.read = reader_read;
	reader->trace.measure = reader_measure;
	reader->trace.piece = file->piece_count ? reader_piece : NULL;
	reader->trace.close = reader_close;
	reader->file = file;
	reader->tag = tag;
	reader->wanted = wanted;
	reader->stages = calloc(file->spans.sites.count + 1, sizeof(*reader->stages));
	reader->streams = calloc(file->spans.threads.count + 1, sizeof(*reader->streams));
	reader->gauges = calloc(file->spans.counters.count + 1, sizeof(*reader->gauges));
	if (!reader->stages || !reader->streams || !reader->gauges ||
	    event_sorter_start(&file->events, &reader->cursor) ||
	    event_sorter_start(&file->nested, &reader->nested) ||
	    names_catch_up(&reader->trace.names, &file->names)) {
		reader_close(&reader->trace);
		return error_no_memory(error);
	}
	*trace = &reader->trace;
	return 0;
}

int chrome_reader_sum_times(const struct chrome_file *file, double *times, struct error *error)
{
	const struct event *events;
	struct trace *trace = NULL;
	int status = chrome_reader_open(&trace, file, 0, NULL, error);

	if (!trace)
		return status;
	container_of(trace, struct chrome_reader, trace)->times = times;
	do
		status = reader_read(trace, &events, error);
	while (status > 0);
	reader_close(trace);
	return status;
}
