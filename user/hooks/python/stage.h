/* SPDX-License-Identifier: MIT */
/* The Python type stagetrace.Stage, whose methods mark where frames begin and end. */
#ifndef HOOKS_PYTHON_STAGE_H
#define HOOKS_PYTHON_STAGE_H

#include <stagetrace.h>

#include "hooks/python/object.h"

struct stage {
	PyObject base;
	stagetrace_stage_t handle;
	uint32_t flags;
	/* This stage's handle in the preloaded library, or zero until it is needed. */
	uint32_t runtime_handle;
	bool is_queue; /* whoever puts a frame into it does not work on that frame */
	PyObject *pipeline, *module, *process;
};

extern PyTypeObject *stage_type;

int stage_setup(PyObject *module);

/* Calls @find with the stage's names in UTF-8, and gives its result. Zero if encoding fails. */
uint32_t stage_look_up(const struct stage *stage,
		       uint32_t (*find)(const struct stage *stage, const char *pipeline,
					const char *module, const char *process));

#endif
