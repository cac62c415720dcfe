/* SPDX-License-Identifier: MIT */
/*
 * Wraps a completion callback that the program passes to a runtime as a libstdc++ std::function.
 * The wrapper reports that the request is done, and then calls the program's callback.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_CALLBACK_H
#define HOOKS_PRELOAD_RUNTIMES_CALLBACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The layout of a std::function that takes one argument and returns void. All zeroes is empty. */
struct std_function {
	void *storage[2];
	bool (*manager)(void *to[2], void *const from[2], int operation);
	void (*invoker)(void *const storage[2], void *argument);
};

/*
 * Replace @function by one that holds it. The request has failed if the first @status_size bytes of
 * the argument are not all zero. False when out of memory, and nothing has changed then.
 */
bool callback_wrap(struct std_function *function, uintptr_t request, size_t status_size);

void callback_destroy(struct std_function *function);

#pragma GCC visibility pop

#endif
