/* SPDX-License-Identifier: MIT */
/*
 * Turns the records of uapi/ffmpeg_record.h, from the preloaded hooks or from uprobes, into frames
 * that begin, end and are dropped. docs/ffmpeg.md says how. It needs the records of all threads in
 * time order, so it sits behind the merge. Other events pass through. The records are untrusted.
 */
#ifndef INTERPRET_FFMPEG_INTERPRETER_H
#define INTERPRET_FFMPEG_INTERPRETER_H

#include "interpret/framework.h"
#include "model/event.h"
#include "model/names.h"

struct ffmpeg_interpreter;

/* NULL when out of memory. */
struct ffmpeg_interpreter *ffmpeg_interpreter_new(struct names *names, struct event_sink next);
void ffmpeg_interpreter_free(struct ffmpeg_interpreter *interpreter);

/* An event_sink.write function. */
int ffmpeg_interpreter_write(void *interpreter, const struct event *events, size_t count);

/*
 * All records up to @time have been written. Open a placeholder frame for each call that is taking
 * long.
 */
int ffmpeg_interpreter_advance(struct ffmpeg_interpreter *interpreter, int64_t time);

/* The recording ends at @time. Frames that are inside a stage are reported as ongoing. */
int ffmpeg_interpreter_finish(struct ffmpeg_interpreter *interpreter, int64_t time);

struct framework ffmpeg_interpreter_framework(struct ffmpeg_interpreter *interpreter);

#endif
