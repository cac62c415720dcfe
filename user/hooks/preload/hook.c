// SPDX-License-Identifier: MIT
#include "hooks/preload/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "hooks/preload/lookup.h"
#include "sdk/private.h"
#include "sdk/producer.h"

/* The linker gives these names to the ends of the section. */
extern struct hook_target *const first_target[] __asm__("__start_hook_targets")
	__attribute__((visibility("hidden")));
extern struct hook_target *const last_target[] __asm__("__stop_hook_targets")
	__attribute__((visibility("hidden")));

static const void *object_of(const void *address)
{
	Dl_info info;

	return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

void *hook_resolve(struct hook_target *target)
{
	void *function = lookup_symbol(target->name, false).address;

	store_relaxed(&target->function, function);
	return function;
}

__attribute__((constructor)) static void hooks_resolve(void)
{
	for (struct hook_target *const *target = first_target; target < last_target; target++)
		hook_next(*target);
}

/* Gives a handle that is never closed, so that the object stays. */
static void *object_pin(const void *address)
{
	Dl_info info;

	return dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* As the loader does: first the global scope, and then the caller with what it depends on. */
void *hook_find(const char *name, const void *caller)
{
	int saved_errno = errno;
	void *function = dlsym(RTLD_NEXT, name);
	void *scope = function ? NULL : object_pin(caller);

	if (scope) {
		function = dlsym(scope, name);
		dlclose(scope);
	}
	if (object_of(function) == object_of(hook_find))
		function = NULL;
	if (function)
		object_pin(function);
	dlerror();
	errno = saved_errno;
	return function;
}

/* A thread that comes while another is making the region does not wait for it. */
bool preload_reports(void)
{
	static bool asked;

	if (!load_relaxed(&asked) && !__atomic_exchange_n(&asked, true, __ATOMIC_ACQ_REL)) {
		int state = 0;

		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
		stagetrace__region_get();
		pthread_setcancelstate(state, NULL);
	}
	return producer_enabled();
}
