/* SPDX-License-Identifier: MIT */
/*
 * The interface between the interpreter of runtimes and those of the two frameworks, FFmpeg and
 * GStreamer. They share what they know of a thread, since either kind of call may be inside the
 * other: a capture call may decode with FFmpeg, and a GStreamer element may run a model.
 */
#ifndef INTERPRET_FRAMEWORK_H
#define INTERPRET_FRAMEWORK_H

#include "base/table.h"
#include "model/event.h"

#define FRAMEWORK_MAX_FRAMES 64

struct staged_frame {
	int64_t key;
	uint32_t stream;
	uint32_t stage; /* the stage that it is in, or left last */
	uint16_t opening;
	bool known;
};

/* The interpreter of runtimes keeps one for each thread, in a table by its id. */
struct thread_note {
	/* The thread's current frame, and the parent of what it gives an encoder. */
	struct staged_frame frame;
	/*
	 * It is in a capture call, so a frame that it gets from a framework is stored in @taken and
	 * does not begin the stage "program".
	 */
	bool capturing;
	struct staged_frame taken;
	int64_t arrival; /* when @taken entered the framework, or zero */
	bool in_framework; /* it is in a call of the framework */
	int64_t framework_time; /* the total time of its calls of the framework */
};

/* @notes may be NULL. */
static inline struct thread_note *thread_note_find(const struct table *notes, uint32_t thread)
{
	return notes ? table_get(notes, thread) : NULL;
}

struct framework {
	void *interpreter;
	/* Give the framework's interpreter the table of struct thread_note to read and write. */
	void (*share)(void *interpreter, const struct table *notes);
	/* The frames that @thread is at work on; several for a batch. Gives their number. */
	size_t (*frames)(void *interpreter, uint32_t thread,
			 struct staged_frame frames[FRAMEWORK_MAX_FRAMES]);
	/*
	 * Subtract @span from its thread's stage "program". The thread spent that time on another
	 * stage, and no event that the framework sees says so.
	 */
	void (*deduct)(void *interpreter, const struct event *span);
};

#endif
