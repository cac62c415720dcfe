/* SPDX-License-Identifier: MIT */
/*
 * Turns the records of uapi/runtime_record.h into stages for the libraries that read cameras, run
 * models and write frames: docs/python.md says how. It needs the records of all threads in time
 * order, so it comes after the merge, and before the interpreters of FFmpeg and GStreamer. Other
 * events pass through. The records are untrusted.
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

/* An event_sink.write function. */
int runtime_interpreter_write(void *interpreter, const struct event *events, size_t count);

/* All records up to @time have been written. Emit the events whose timeouts have passed. */
int runtime_interpreter_advance(struct runtime_interpreter *interpreter, int64_t time);

/* The recording ends at @time. Frames that are inside a stage are reported as ongoing. */
int runtime_interpreter_finish(struct runtime_interpreter *interpreter, int64_t time);

/* Add to @used the streams of all frames that the interpreter remembers. */
void runtime_interpreter_mark_streams(const struct runtime_interpreter *interpreter,
				      struct stream_set *used);

#endif
