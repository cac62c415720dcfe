/* SPDX-License-Identifier: MIT */
/*
 * Turns the records of uapi/gst_record.h, from the plugin or from uprobes, into frames that begin,
 * end and are dropped. docs/gstreamer.md says how. It needs the records of all threads in time
 * order, so it sits behind the merge. Other events pass through. The records are untrusted.
 */
#ifndef INTERPRET_GST_INTERPRETER_H
#define INTERPRET_GST_INTERPRETER_H

#include "interpret/framework.h"
#include "model/event.h"
#include "model/names.h"

struct gst_interpreter;

/* NULL when out of memory. */
struct gst_interpreter *gst_interpreter_new(struct names *names, struct event_sink next);
void gst_interpreter_free(struct gst_interpreter *interpreter);

/* An event_sink.write function. */
int gst_interpreter_write(void *interpreter, const struct event *events, size_t count);

/* Every record up to @time has been written. Emit the events whose timeouts have passed. */
int gst_interpreter_advance(struct gst_interpreter *interpreter, int64_t time);

/* The recording ends at @time. Emit the events that were held back. */
int gst_interpreter_finish(struct gst_interpreter *interpreter, int64_t time);

struct framework gst_interpreter_framework(struct gst_interpreter *interpreter);

#endif
