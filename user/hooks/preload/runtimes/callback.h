/* SPDX-License-Identifier: MIT */
/* A std::function of libstdc++ that reports a request's completion, and then calls the program's.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_CALLBACK_H
#define HOOKS_PRELOAD_RUNTIMES_CALLBACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Of a function that takes one argument and gives nothing. All zeroes is an empty one. */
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
