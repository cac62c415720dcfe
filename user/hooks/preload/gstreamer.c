// SPDX-License-Identifier: MIT
/*
 * A hook that marks the waits inside gst_buffer_pool_acquire_buffer() as waits for a free buffer.
 * They would otherwise look like waits for a socket or a condition.
 */
#include "hooks/preload/lookup.h"
#include "hooks/preload/wait.h"
#include "sdk/layout.h"

static struct hook_target acquire = { "gst_buffer_pool_acquire_buffer", NULL };

static void *target_find(struct hook_target *target, const void *caller)
{
	void *function = load_relaxed(&target->function);

	if (!function) {
		/* After a tail call, @caller may be a library that knows nothing of GStreamer. */
		function = hook_find(target->name, caller) ?: hook_resolve(target);
		store_relaxed(&target->function, function);
	}
	return function;
}

/* Called as the tracer plugin loads, so that no streaming thread needs the loader's lock later. */
void gstreamer_find(const void *caller)
{
	if (!caller || !lookup_symbol(acquire.name, false).address)
		return;
	target_find(&acquire, caller);
}

HOOK(int, gst_buffer_pool_acquire_buffer, void *pool, void *buffer, void *parameters)
{
	int (*next)(void *, void *, void *) = target_find(&acquire, __builtin_return_address(0));
	struct wait_scope outer;
	int result;

	wait_scope_enter(&outer, WAIT_POOL);
	result = next(pool, buffer, parameters);
	wait_scope_leave(&outer);
	return result;
}
