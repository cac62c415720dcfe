// SPDX-License-Identifier: MIT
#include "hooks/preload/runtimes/callback.h"

#include <stdlib.h>
#include <string.h>

#include "hooks/preload/runtimes/report.h"
#include "sdk/layout.h"

/* std::_Manager_operation */
enum {
	GET_TYPE_INFO,
	GET_FUNCTOR_POINTER,
	CLONE_FUNCTOR,
	DESTROY_FUNCTOR
};

/* All copies of the std::function share one of these, so that copying needs no allocation. */
struct wrapper {
	unsigned int references;
	uintptr_t request;
	size_t status_size;
	struct std_function inner;
};

void callback_destroy(struct std_function *function)
{
	if (function->manager)
		function->manager(function->storage, function->storage, DESTROY_FUNCTOR);
}

static bool wrapper_manage(void *to[2], void *const from[2], int operation)
{
	struct wrapper *wrapper = from[0];

	if (operation == CLONE_FUNCTOR) {
		fetch_add(&wrapper->references, 1);
		to[0] = wrapper;
	} else if (operation != DESTROY_FUNCTOR) {
		to[0] = NULL;
		if (wrapper->inner.manager)
			wrapper->inner.manager(to, wrapper->inner.storage, operation);
	} else if (fetch_add(&wrapper->references, -1) == 1) {
		callback_destroy(&wrapper->inner);
		free(wrapper);
	}
	return false;
}

static void wrapper_invoke(void *const storage[2], void *argument)
{
	const struct wrapper *wrapper = storage[0];
	uintptr_t status = 0;

	memcpy(&status, argument, wrapper->status_size);
	runtime_complete(wrapper->request, status ? OUTCOME_FAILED : OUTCOME_DONE);
	if (wrapper->inner.manager)
		wrapper->inner.invoker(wrapper->inner.storage, argument);
}

/* libstdc++ itself moves a function by copying its bytes. */
bool callback_wrap(struct std_function *function, uintptr_t request, size_t status_size)
{
	struct wrapper *wrapper = malloc(sizeof(*wrapper));

	if (!wrapper)
		return false;
	*wrapper = (struct wrapper){ 1, request, status_size, *function };
	*function = (struct std_function){ { wrapper }, wrapper_manage, wrapper_invoke };
	return true;
}
