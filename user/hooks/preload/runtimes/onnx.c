// SPDX-License-Identifier: MIT
/* Handlers for ONNX Runtime: the version of its API, and the completion of RunAsync(). */
#include <stdlib.h>

#include "base/util.h"
#include "hooks/preload/runtimes/report.h"
#include "hooks/preload/runtimes/vendors.h"

#if HAS_TRAMPOLINE

/* Among the arguments of RunAsync. */
#define CALLBACK 8
#define USER_DATA 9

struct run {
	void (*callback)(void *user_data, void *outputs, size_t count, void *status);
	void *user_data;
};

/*
 * Version N of the OrtApi table came with release 1.N. Slots are only ever added, so the real table
 * may be longer than the version that the program asks for.
 */
void onnx_take_api_version(struct native_call *call)
{
	call->version = 100 + (int)MIN(NATIVE_VALUE(call, INT(0)), 99);
}

static void run_finish(void *context, void *outputs, size_t count, void *status)
{
	struct run run = *(struct run *)context;

	runtime_complete((uintptr_t)context, status ? OUTCOME_FAILED : OUTCOME_DONE);
	free(context);
	run.callback(run.user_data, outputs, count, status);
}

void onnx_wrap_callback(struct native_call *call)
{
	uintptr_t *callback = native_argument(call, CALLBACK);
	uintptr_t *user_data = native_argument(call, USER_DATA);
	struct run *run = *callback && runtime_reports() ? malloc(sizeof(*run)) : NULL;

	call->own = run;
	call->report.request = (uintptr_t)run;
	if (!run) {
		call->report.role = ROLE_SUBMIT;
		return;
	}
	*run = (struct run){ (void *)*callback, (void *)*user_data };
	*callback = (uintptr_t)run_finish;
	*user_data = (uintptr_t)run;
}

/* The callback never comes for a run that is refused. */
void onnx_check_start(struct native_call *call)
{
	if (call->outcome != OUTCOME_DONE)
		free(call->own);
}

#endif
