/* SPDX-License-Identifier: MIT */
/*
 * What the interpreter of runtimes and those of FFmpeg and GStreamer tell each other about a
 * thread. Either kind of call may be inside the other: a capture decodes, and an element runs a
 * model.
 */
#ifndef INTERPRET_FRAMEWORK_H
#define INTERPRET_FRAMEWORK_H

#include "base/table.h"
#include "model/event.h"

#define FRAMEWORK_MAX_FRAMES 64

struct staged_frame {
	int64_t key;
	uint32_t stream;
	uint32_t stage; /* that it is in, or has left last */
	uint16_t opening;
	bool known;
};

/* The interpreter of runtimes keeps one for each thread, in a table by its id. */
struct thread_note {
	struct staged_frame frame; /* that it is on; what it gives an encoder is made from this */
	bool capturing; /* a frame that it takes goes to @taken, and starts no stage `program` */
	struct staged_frame taken;
	int64_t arrival; /* since when that frame has been in the framework, or zero */
	bool in_framework; /* it is in a call of the framework */
	int64_t framework_time; /* its calls of the framework add to this */
};

/* @notes may be NULL. */
static inline struct thread_note *thread_note_find(const struct table *notes, uint32_t thread)
{
	return notes ? table_get(notes, thread) : NULL;
}

struct framework {
	void *interpreter;
	/* From now on, it reads and writes @notes. */
	void (*share)(void *interpreter, const struct table *notes);
	/* The frames that @thread is at work on; several for a batch. Gives their number. */
	size_t (*frames)(void *interpreter, uint32_t thread,
			 struct staged_frame frames[FRAMEWORK_MAX_FRAMES]);
	/* @span is time that its thread spent on another stage, and that no event shows. */
	void (*deduct)(void *interpreter, const struct event *span);
};

#endif
