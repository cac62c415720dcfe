/* SPDX-License-Identifier: MIT */
/*
 * The preloaded library's interface for cameras, models and writers, as the hooks in Python use it.
 */
#ifndef HOOKS_PYTHON_RUNTIME_H
#define HOOKS_PYTHON_RUNTIME_H

#include "hooks/python/object.h"
#include "uapi/runtime_api.h"

/* NULL in a program that has no preloaded library. */
extern const struct runtime_api *runtime;

int runtime_setup(PyObject *module);

/* A number that is no address, and that no other process of the board gives. It is below 2^63. */
uint64_t runtime_new_token(void);

/* Whether this thread is inside a model's call. */
bool runtime_is_inferring(void);

#endif
