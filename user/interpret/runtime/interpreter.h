/* SPDX-License-Identifier: MIT */
/*
 * Turns the records of uapi/runtime_record.h into the automatic stages: docs/python.md says how.
 * It needs the records of all threads in time order, so it sits behind the merge, and it is ahead
 * of the frameworks' interpreters. Other events pass through. The records are untrusted.
 */
#ifndef INTERPRET_RUNTIME_INTERPRETER_H
#define INTERPRET_RUNTIME_INTERPRETER_H

#include "interpret/framework.h"
#include "model/names.h"

struct runtime_interpreter;

/* @next leads to the two frameworks, which are freed before it. NULL when out of memory. */
struct runtime_interpreter *runtime_interpreter_new(struct names *names, struct event_sink next,
						    struct framework ffmpeg, struct framework gst);
void runtime_interpreter_free(struct runtime_interpreter *interpreter);

/* It has the shape of event_sink.write. */
int runtime_interpreter_write(void *interpreter, const struct event *events, size_t count);

/* All records up to @time have been written: give out what has been waited for long enough. */
int runtime_interpreter_advance(struct runtime_interpreter *interpreter, int64_t time);

/* The recording ends at @time: what is inside stays ongoing. */
int runtime_interpreter_finish(struct runtime_interpreter *interpreter, int64_t time);

/* Add the streams of the frames that it remembers. */
void runtime_interpreter_mark_streams(const struct runtime_interpreter *interpreter,
				      struct stream_set *used);

#endif
