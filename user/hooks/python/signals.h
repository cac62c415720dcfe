/* SPDX-License-Identifier: MIT */
/* The handler of a signal runs between any two lines of Python, and so also inside a hook. */
#ifndef HOOKS_PYTHON_SIGNALS_H
#define HOOKS_PYTHON_SIGNALS_H

#include "hooks/python/object.h"

/*
 * Whether the exception that a hook has ended with is for the program: an interrupt, an exit, or
 * anything that a handler has raised. It stays set.
 */
bool error_is_programs(void);

#endif
