// SPDX-License-Identifier: MIT
#include "hooks/python/tasks.h"

#include "base/util.h"
#include "hooks/python/object.h"

static PyObject *modules;
static Py_ssize_t module_count;
static PyObject *get_running_loop;
static bool has_greenlets, has_other_scheduler;

static void schedulers_find(void)
{
	PyObject *events;

	modules = modules ?: object_get(PyImport_GetModuleDict());
	module_count = PyDict_Size(modules);
	has_greenlets = PyDict_GetItemString(modules, "greenlet");
	has_other_scheduler = has_greenlets || PyDict_GetItemString(modules, "trio") ||
			      PyDict_GetItemString(modules, "curio");
	/*
	 * asyncio has _get_running_loop only once it is wholly imported, and that is the C version.
	 */
	events = get_running_loop ? NULL : PyDict_GetItemString(modules, "asyncio");
	if (events)
		get_running_loop = PyObject_GetAttrString(events, "_get_running_loop");
	if (events && !get_running_loop) {
		PyErr_Clear();
		module_count = 0;
	}
}

static inline void schedulers_update(void)
{
	if (unlikely(!modules || PyDict_Size(modules) != module_count))
		schedulers_find();
}

bool tasks_take_turns(void)
{
	PyObject *loop;

	schedulers_update();
	if (has_other_scheduler || !get_running_loop)
		return has_other_scheduler;
	loop = PyObject_CallFunctionObjArgs(get_running_loop, NULL);
	if (!loop)
		error_discard();
	Py_DecRef(loop);
	return loop != Py_None;
}

bool tasks_suspend_functions(void)
{
	schedulers_update();
	return has_greenlets;
}
