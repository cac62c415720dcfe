/* SPDX-License-Identifier: MIT */
/*
 * Reads a dump, whole or not. What is damaged is left out and noted in the trace's information, and
 * an EVENT_GAP takes the place of its events.
 */
#ifndef STORE_DUMP_READER_H
#define STORE_DUMP_READER_H

#include "base/input_file.h"
#include "model/trace.h"
#include "store/block_index.h"

/* The most that one read gives: few enough to stay in the nearest cache. */
#define DUMP_READER_BATCH 512

/* @fd, which may be a pipe, stays the caller's. @path is for messages. Both outlive the trace. */
int dump_reader_open(struct trace **trace, int fd, const char *path, struct error *error);

/* The same, from an input at its start. */
int dump_reader_start(struct trace **trace, const struct input_file *input, const char *path,
		      struct error *error);

/* How far back the frames began that end after @from in a dump, going by its reach blocks. */
struct dump_reach dump_reader_reach(struct trace *trace, int64_t from);

#endif
