// SPDX-License-Identifier: MIT
/* Whether rknn_run() waits for the NPU depends on the library, the context and the call. */
#include "hooks/preload/runtimes/objects.h"
#include "hooks/preload/runtimes/vendors.h"

#if HAS_TRAMPOLINE

/* With this flag, rknn_outputs_get() gives the outputs of the run before the latest. */
#define RKNN_FLAG_ASYNC_MASK 4

struct rknn_run_extend {
	uint64_t frame_id;
	int32_t non_block; /* only in the second generation */
};

/* If rknn_init() is given a size of zero, its model argument is a path. */
void rknn_name_model(struct native_call *call)
{
	if (!NATIVE_VALUE(call, INT(2)))
		call->report.name = (const char *)NATIVE_VALUE(call, ARG(1));
}

void rknn_note_flags(struct native_call *call)
{
	uintptr_t context = call->outcome == OUTCOME_DONE ? NATIVE_VALUE(call, FIELD(0, 0)) : 0;
	struct runtime_object *model = runtime_object_find(native_object(call, context));

	if (model)
		model->note = NATIVE_VALUE(call, INT(3));
}

static bool context_is_async(const struct native_call *call)
{
	const struct runtime_object *model = runtime_object_find(call->report.object);

	return model && model->note & RKNN_FLAG_ASYNC_MASK;
}

void rknn_check_run(struct native_call *call)
{
	const struct rknn_run_extend *extend = (const void *)NATIVE_VALUE(call, ARG(1));

	if (call->version == 1 || context_is_async(call) || (extend && extend->non_block))
		call->report.role = ROLE_SUBMIT;
}

void rknn_check_outputs(struct native_call *call)
{
	if (context_is_async(call))
		call->report.role = ROLE_NONE;
}

#endif
