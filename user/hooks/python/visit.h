/* SPDX-License-Identifier: MIT */
/*
 * Times one call of a decorated or probed function, as a visit to its stage by the frame that the
 * caller is on.
 */
#ifndef HOOKS_PYTHON_VISIT_H
#define HOOKS_PYTHON_VISIT_H

#include "hooks/python/stage.h"
#include "hooks/python/stream.h"
#include "uapi/runtime_api.h"

enum visit_flag {
	VISIT_SUSPENDS = 1 << 0, /* other calls may run on its thread before it ends */
	VISIT_TENTATIVE = 1 << 1, /* it may come to nothing, as a generator's last step does */
};

enum visit_route {
	ROUTE_NONE,
	ROUTE_MARKS,
	ROUTE_SPAN,
	/* These two report through the preloaded library, and the recorder finds the frame. */
	ROUTE_CALL,
	ROUTE_RANGE,
};

/* The innermost stage that a thread visits, and the serial of the frame that it does so for. */
struct visit_place {
	stagetrace_stage_t stage;
	uint64_t serial;
};

struct visit {
	enum visit_route route;
	stagetrace_stage_t stage;
	struct frame_id id;
	int64_t since;
	struct visit_place outer;
	struct runtime_call call;
};

int visit_setup(PyObject *module);

void visit_begin(struct visit *visit, struct stage *stage, unsigned int flags);
/* If not @counted, a VISIT_TENTATIVE visit is left out of the trace. Others cannot be undone. */
void visit_end(struct visit *visit, bool counted);

#endif
