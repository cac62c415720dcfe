/* SPDX-License-Identifier: MIT */
/*
 * The stage `gc`: the garbage collector's pauses, where they are long enough to matter.
 *
 * observe_collection() is for gc.callbacks. Were it in Python, the handler of a signal that came
 * during a collection would run inside it, where an exception is printed and then lost.
 * count_collections(pipeline) names the pipeline that gets the pauses which happen outside any
 * marked frame; with None they are not reported.
 */
#ifndef HOOKS_PYTHON_COLLECTOR_H
#define HOOKS_PYTHON_COLLECTOR_H

#include "hooks/python/object.h"

int collector_setup(PyObject *module);

#endif
