/* SPDX-License-Identifier: MIT */
/*
 * Tracks the frames that are inside marked stages, to know which frame each thread or task is on:
 * the latest that it has begun, and that has not ended.
 */
#ifndef HOOKS_PYTHON_FRAME_H
#define HOOKS_PYTHON_FRAME_H

#include "base/list.h"
#include "hooks/python/stream.h"

struct frame {
	PyObject base;
	stagetrace_stage_t stage;
	struct frame_id id;
	PyObject *pipeline; /* its name */
	uint64_t serial; /* rises with each begin */
	uint32_t thread; /* a number of our own, or zero if a task has begun it */
	bool is_open; /* and so on a list */
	bool is_over; /* also for the tasks that have inherited it */
	bool is_dropped; /* inside its with statement, which then marks no end */
	struct list_link link;
	struct frame *outer; /* what its task was on before */
};

int frame_setup(PyObject *module);

/* The context manager that Stage.frame() gives. */
PyObject *frame_new(stagetrace_stage_t stage, PyObject *pipeline, struct frame_id id);

/* These follow the marks of Stage.begin(), and of its end() and drop() on any thread. */
void frame_begun(stagetrace_stage_t stage, PyObject *pipeline, struct frame_id id);
void frame_ended(stagetrace_stage_t stage, struct frame_id id);
void frame_dropped(stagetrace_stage_t stage, struct frame_id id);

/* The frame that the caller is on, or NULL. It lasts until Python code next runs. */
const struct frame *frame_current(void);

#endif
