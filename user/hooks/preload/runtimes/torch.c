// SPDX-License-Identifier: MIT
#include "hooks/preload/lookup.h"
#include "hooks/preload/runtimes/objects.h"
#include "hooks/preload/runtimes/vendors.h"

#if HAS_TRAMPOLINE

enum {
	DEVICE_UNKNOWN,
	DEVICE_CPU,
	DEVICE_MAYBE_GPU
};

/*
 * On a GPU, a module returns once its work is queued. Its device cannot be read from here, so any
 * module is assumed to be on a GPU if the process has loaded a GPU's driver by its first call.
 */
void torch_check_device(struct native_call *call)
{
	struct runtime_object *model = runtime_object_get(call->report.object);

	if (model && model->note == DEVICE_UNKNOWN)
		model->note = lookup_symbol("cuInit", true).address ||
					      lookup_symbol("hipInit", true).address ?
				      DEVICE_MAYBE_GPU :
				      DEVICE_CPU;
	if (model && model->note == DEVICE_MAYBE_GPU) {
		call->report.role = ROLE_SUBMIT;
		call->report.request = call->report.object;
	}
}

#endif
