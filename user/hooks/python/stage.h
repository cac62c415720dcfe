/* SPDX-License-Identifier: MIT */
/* stagetrace.Stage. */
#ifndef HOOKS_PYTHON_STAGE_H
#define HOOKS_PYTHON_STAGE_H

#include <stagetrace.h>

#include "hooks/python/object.h"

struct stage {
	PyObject base;
	stagetrace_stage_t handle;
	uint32_t flags;
	uint32_t runtime_handle; /* the same stage's in the preloaded library, or zero until needed
				  */
	bool is_queue; /* whoever puts a frame into it does not work on that frame */
	PyObject *pipeline, *module, *process;
};

extern PyTypeObject *stage_type;

int stage_setup(PyObject *module);

/* Give what @find gives for the stage's names. Zero if they cannot be had. */
uint32_t stage_look_up(const struct stage *stage,
		       uint32_t (*find)(const struct stage *stage, const char *pipeline,
					const char *module, const char *process));

#endif
