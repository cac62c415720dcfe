// SPDX-License-Identifier: MIT
#include "hooks/python/patch.h"

#include <string.h>

#include "hooks/python/signals.h"

static PyObject *exec_observer, *own_modules;

/*
 * The types of most extensions refuse setattr(). Writing to their dict is not enough, since only
 * setattr() also updates a slot such as tp_init. So the type is made mutable for a moment.
 */
static PyObject *set_on_type(PyObject *unused, PyObject *args)
{
	const unsigned long locks = Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HEAPTYPE;
	PyObject *name, *value;
	struct type_start *type;
	unsigned long before;
	int result;

	if (!PyArg_ParseTuple(args, "O!OO", &PyType_Type, &type, &name, &value))
		return NULL;
	before = PyType_GetFlags((PyTypeObject *)type);
	if (type->flags != before)
		return PyErr_Format(PyExc_TypeError, "this Python's types have an unknown layout");
	/* Before 3.10 there was no flag for it, and only a type on the heap could be changed. */
	type->flags = before & Py_TPFLAGS_IMMUTABLETYPE ? before & ~Py_TPFLAGS_IMMUTABLETYPE :
							  before | Py_TPFLAGS_HEAPTYPE;
	result = PyObject_SetAttr((PyObject *)type, name, value);
	type->flags = (type->flags & ~locks) | (before & locks);
	return result ? NULL : object_none();
}

/*
 * Replaces a constant of a code object that has not run yet. It fails if the tuple of constants is
 * shared with anything else.
 */
static PyObject *set_constant(PyObject *unused, PyObject *args)
{
	PyObject *code, *value, *constants;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "OnO", &code, &index, &value))
		return NULL;
	constants = PyObject_GetAttrString(code, "co_consts");
	if (!constants)
		return NULL;
	if (constants->ob_refcnt != 2) {
		Py_DecRef(constants);
		return PyErr_Format(PyExc_TypeError, "the constants are shared");
	}
	Py_DecRef(constants);
	return PyTuple_SetItem(constants, index, object_get(value)) ? NULL : object_none();
}

/*
 * An audit hook that passes each "exec" event on to the observer. It is in C because a hook in
 * Python would slow down every audited call, even id(). A hook in C is also called for other
 * interpreters, so their events are skipped.
 */
static int audit(const char *event, PyObject *args, void *unused)
{
	PyObject *result;

	if (strcmp(event, "exec") != 0 || PyImport_GetModuleDict() != own_modules)
		return 0;
	result = PyObject_Call(exec_observer, args, NULL);
	if (!result && error_belongs_to_program())
		return -1;
	error_discard();
	Py_DecRef(result);
	return 0;
}

static PyObject *watch_exec(PyObject *unused, PyObject *observer)
{
	if (exec_observer)
		return PyErr_Format(PyExc_TypeError, "there is an observer already");
	exec_observer = object_get(observer);
	own_modules = object_get(PyImport_GetModuleDict());
	return PySys_AddAuditHook(audit, NULL) ? NULL : object_none();
}

static PyMethodDef functions[] = {
	METHOD("set_on_type", set_on_type, METH_VARARGS, NULL),
	METHOD("set_constant", set_constant, METH_VARARGS, NULL),
	METHOD("watch_exec", watch_exec, METH_O, NULL),
	{ 0 },
};

int patch_setup(PyObject *module)
{
	return object_add_functions(module, functions);
}
