/* SPDX-License-Identifier: MIT */
/*
 * Wrapper(function, observer) stands in for a function or a method. Unlike one in Python, it adds
 * nothing to a traceback or to a warning's stack level, and it has all the function's attributes.
 *
 * The observer is a Stage, which each call visits, or it is called as observer(args, kwargs), with
 * a list and a dict that it may change. It gives None, or something to call afterwards as
 * after(result, error), which gives the result. The error is the type of the exception, or None.
 * If either raises an Exception, the call goes on as if it were not observed. What the handler of a
 * signal raises meanwhile is the program's, and gets through.
 *
 * With a third argument that is true, calls inside an inference are not observed.
 *
 * torch.compile() would compile an observer in place of the model. hide_from_compiler(switch) has
 * them run without it: switch(compiler) sets a thread's, or None, and gives the one before.
 */
#ifndef HOOKS_PYTHON_WRAPPER_H
#define HOOKS_PYTHON_WRAPPER_H

#include "hooks/python/object.h"

int wrapper_setup(PyObject *module);

#endif
