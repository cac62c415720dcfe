/* SPDX-License-Identifier: MIT */
/* A message that travels up beside a negative errno, since only the command prints. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <stdbool.h>

struct error {
	char text[512];
};

/*
 * Say in one line what failed, on what, and what to do about it. Returns @code, a negative errno.
 */
int error_set(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* error_set() for a failed allocation. Returns -ENOMEM. */
int error_no_memory(struct error *error);

/* Whether @code says that we ran out of descriptors or memory, so that a later try may work. */
static inline bool error_is_shortage(int code)
{
	return code == -EMFILE || code == -ENFILE || code == -ENOMEM;
}

#endif
