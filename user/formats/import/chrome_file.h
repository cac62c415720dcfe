/* SPDX-License-Identifier: MIT */
/*
 * A Chrome trace in memory, at 32 or 48 bytes an event. Each event is taken as one of three
 * dialects: our own export, CNStream's, or the nested spans of any other producer.
 */
#ifndef FORMATS_IMPORT_CHROME_FILE_H
#define FORMATS_IMPORT_CHROME_FILE_H

#include "formats/import/chrome_parser.h"
#include "formats/import/event_sorter.h"
#include "formats/import/spans.h"
#include "model/trace.h"

/* A longer name is refused. One past NAMES_MAX_LENGTH is shortened. */
#define CHROME_MAX_NAME 65536

/* Chrome JSON does not name a pipeline, so these names are used. */
#define CHROME_PIPELINE "trace"
#define CNSTREAM_PIPELINE "pipeline"

/*
 * An event from our own export or from CNStream, as an item of an event_sorter. If @order has
 * CHROME_ORDER_OWN, the event's stage is an index into chrome_file.own_stages.
 */
struct chrome_item {
	struct event event;
	uint64_t order;
};

#define CHROME_MAX_TIE ((1U << 22) - 1)
#define CHROME_ORDER_OWN 1

/*
 * The sort key among events that have the same time: first the @tie that the export recorded, then
 * the @index in the file. One JSON event may yield both a begin and an end, and @second puts the
 * end after the begin.
 */
static inline uint64_t chrome_order(uint32_t tie, uint64_t index, bool second, bool own)
{
	return (uint64_t)tie << 42 | index << 2 | second << 1 | own;
}

struct own_stage {
	struct stage_name name; /* its process is NULL until its metadata has been read */
	bool used;
	uint32_t id; /* in the names, once the file has been read */
};

struct chrome_file {
	struct event_sorter events; /* of struct chrome_item */
	struct event_sorter nested; /* of struct span */
	struct names names;
	struct trace_info info;
	uint64_t event_count;
	int64_t first, last; /* of all timestamps; @first is the greater if there is none */
	bool has_own, has_cnstream, has_foreign;
	bool described; /* @info came with the file */

	struct own_stage *own_stages;
	size_t own_capacity;
	struct stage_edge *own_edges;
	size_t own_edge_count, own_edge_capacity;
	struct trace_piece *pieces; /* if it is an export of several recordings */
	size_t piece_count, piece_capacity;
	struct spans spans;
};

/* @file starts as all zeroes, and needs releasing after a failure too. */
int chrome_file_load(struct chrome_file *file, const struct input_file *input, const char *path,
		     struct ticker ticker, struct error *error);
void chrome_file_release(struct chrome_file *file);

/*
 * Open @file as a trace. @file must outlive it. Another producer's spans get @tag as their thread.
 * @wanted is NULL, or a list of patterns that ends with NULL. Spans that match one keep a row of
 * their own, even in a file that has more than SPANS_MAX_ROWS names.
 */
int chrome_reader_open(struct trace **trace, const struct chrome_file *file, uint32_t tag,
		       const char *const *wanted, struct error *error);

/* For each site (see spans.h), add the lengths of its spans to @times[site]. */
int chrome_reader_sum_times(const struct chrome_file *file, double *times, struct error *error);

/* These read our own export. They return 0, -EINVAL for an invalid event, or another errno. */
int chrome_own_take(struct chrome_file *file, const struct chrome_event *event);
int chrome_own_finish(struct chrome_file *file);

#endif
