/* SPDX-License-Identifier: MIT */
/*
 * Tells a hook's own errors from exceptions that belong to the program. A signal's handler can run
 * between any two lines of Python, so what it raises may come out of a hook.
 */
#ifndef HOOKS_PYTHON_SIGNALS_H
#define HOOKS_PYTHON_SIGNALS_H

#include "hooks/python/object.h"

/*
 * Whether the exception that a hook has ended with is for the program: an interrupt, an exit, or
 * anything that a handler has raised. It stays set.
 */
bool error_belongs_to_program(void);

#endif
