// SPDX-License-Identifier: MIT
#include "hooks/python/object.h"

#include <limits.h>
#include <string.h>

#define RECURSION_MARGIN 200

PyTypeObject *object_add_type(PyObject *module, const char *name, size_t size, unsigned int flags,
			      PyType_Slot *slots)
{
	PyType_Spec spec = { name, size, 0, flags | Py_TPFLAGS_HAVE_VERSION_TAG, slots };
	PyObject *type = PyType_FromSpec(&spec);

	if (type && !PyObject_SetAttrString(module, strrchr(name, '.') + 1, type))
		return (PyTypeObject *)type;
	Py_DecRef(type);
	return NULL;
}

int object_add_functions(void *owner, PyMethodDef *functions)
{
	int result = 0;

	for (; !result && functions->ml_name; functions++) {
		PyObject *function = PyCFunction_NewEx(functions, NULL, NULL);

		result =
			function ? PyObject_SetAttrString(owner, functions->ml_name, function) : -1;
		Py_DecRef(function);
	}
	return result;
}

void object_free(PyObject *object)
{
	PyObject *type = (PyObject *)object->ob_type;

	PyObject_Free(object);
	Py_DecRef(type);
}

PyObject *object_refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	return PyErr_Format(PyExc_TypeError, "cannot create instances of %R", type);
}

/*
 * After a RecursionError, Python 3.8 and 3.9 raise no second one, and abort 50 calls further down.
 * They are reset by a call that returns well below the limit, so the limit is raised for one call.
 */
void error_discard(void)
{
	bool too_deep = PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_RecursionError);
	int limit = Py_GetRecursionLimit();

	PyErr_Clear();
	if (!too_deep || limit > INT_MAX - RECURSION_MARGIN)
		return;
	Py_SetRecursionLimit(limit + RECURSION_MARGIN);
	Py_DecRef(PyObject_Repr(Py_None));
	Py_SetRecursionLimit(limit);
	PyErr_Clear();
}

/* A file's name may hold bytes that are not UTF-8. */
PyObject *object_encode(PyObject *text, const char *what)
{
	PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");

	if (bytes || !PyErr_ExceptionMatches(PyExc_TypeError))
		return bytes;
	return PyErr_Format(PyExc_TypeError, "%s must be a str, not %R", what, text);
}
