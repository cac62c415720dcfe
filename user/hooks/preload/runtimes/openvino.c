// SPDX-License-Identifier: MIT
/*
 * Only a request's callback tells when it is done: a program may wait for it much later, or never.
 * So each request gets one as it is made, and any that the program sets is called from ours.
 */
#include "hooks/preload/runtimes/callback.h"
#include "hooks/preload/runtimes/definitions.h"
#include "hooks/preload/runtimes/report.h"
#include "hooks/preload/runtimes/vendors.h"
#include "sdk/layout.h"

#if HAS_TRAMPOLINE

typedef void callback_setter(void *request, struct std_function *callback);

/* Looking for it takes the loader's lock, and some programs make a request for each frame. */
static callback_setter *setter_find(void *function)
{
	static void *first_function, *first_setter;
	void *setter = load_acquire(&first_setter), *none = NULL;

	if (setter && load_relaxed(&first_function) == function)
		return setter;
	setter = definition_beside(function, "_ZN2ov12InferRequest" OV_SET_CALLBACK);
	if (compare_swap(&first_function, &none, function))
		store_release(&first_setter, setter);
	return setter;
}

void openvino_watch_request(struct native_call *call)
{
	uintptr_t shared = NATIVE_VALUE(call, FIELD(RESULT, 0)),
		  request = runtime_request_of(shared);
	callback_setter *set = setter_find(call->function);
	struct std_function callback = { 0 };

	/* One that was destroyed while it ran may have had this address. */
	runtime_complete(request, OUTCOME_LEFT);
	if (!shared || !set || !callback_wrap(&callback, request, sizeof(void *)))
		return;
	set((void *)NATIVE_VALUE(call, ARG(RESULT)), &callback);
	callback_destroy(&callback);
}

void openvino_wrap_callback(struct native_call *call)
{
	callback_wrap((void *)NATIVE_VALUE(call, ARG(1)), call->report.request, sizeof(void *));
}

#endif
