/* SPDX-License-Identifier: MIT */
/* One call of a decorated or probed function: a stay in its stage of whatever frame the caller is
 * on. */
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
	ROUTE_CALL, /* this and the next leave the frame to the preloaded library */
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
/* Only a tentative visit can be taken back, by not being @counted. */
void visit_end(struct visit *visit, bool counted);

#endif
