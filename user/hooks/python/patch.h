/* SPDX-License-Identifier: MIT */
/* The changes to a running interpreter that the hooks need, and that Python itself cannot make. */
#ifndef HOOKS_PYTHON_PATCH_H
#define HOOKS_PYTHON_PATCH_H

#include "hooks/python/object.h"

int patch_setup(PyObject *module);

#endif
