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

/* A file has no name for its pipeline. */
#define CHROME_PIPELINE "trace"
#define CNSTREAM_PIPELINE "pipeline"

/* An event of our own export, whose stage is an index into the own stages, or of CNStream. */
struct chrome_item {
	struct event event;
	uint64_t order;
};

#define CHROME_MAX_TIE ((1U << 22) - 1)
#define CHROME_ORDER_OWN 1

/* By the rank among events of one time, and then the place in the file, which may hold two. */
static inline uint64_t chrome_order(uint32_t tie, uint64_t index, bool second, bool own)
{
	return (uint64_t)tie << 42 | index << 2 | second << 1 | own;
}

struct own_stage {
	struct stage_name name; /* with no process until it is described */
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
	struct spans spans;
};

/* @file starts as all zeroes, and needs releasing after a failure too. */
int chrome_file_load(struct chrome_file *file, const struct input_file *input, const char *path,
		     struct ticker ticker, struct error *error);
void chrome_file_release(struct chrome_file *file);

/*
 * Yields the events of @file, which outlives it. Foreign spans get @tag for their thread. Those
 * that match one of @wanted, which may be NULL and ends with it, keep their names however many
 * there are.
 */
int chrome_reader_open(struct trace **trace, const struct chrome_file *file, uint32_t tag,
		       const char *const *wanted, struct error *error);

/* Add the lengths of each site's spans to its place in @times. */
int chrome_reader_weigh(const struct chrome_file *file, double *times, struct error *error);

/* For the dialects. These give -EINVAL for an event that makes no sense, or another errno. */
int chrome_own_take(struct chrome_file *file, const struct chrome_event *event);
int chrome_own_finish(struct chrome_file *file);

#endif
