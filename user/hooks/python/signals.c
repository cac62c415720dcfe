// SPDX-License-Identifier: MIT
#include "hooks/python/signals.h"

/* These two take the reference to @object. After an error it is NULL, and so is the result. */
static PyObject *attribute_take(PyObject *object, const char *name)
{
	PyObject *value = object ? PyObject_GetAttrString(object, name) : NULL;

	Py_DecRef(object);
	return value;
}

static PyObject *values_take(PyObject *object)
{
	PyObject *values = object ? PyObject_CallMethod(object, "values", NULL) : NULL;

	Py_DecRef(object);
	return values;
}

/* With @look_inside also in the tuples among @items, such as a function's *args. */
static bool items_have(PyObject *items, const PyObject *wanted, bool look_inside)
{
	PyObject *list = PySequence_List(items);
	bool found = false;

	for (Py_ssize_t i = 0; list && !found && i < PyList_Size(list); i++) {
		PyObject *item = PyList_GetItem(list, i);

		found = item == wanted || (look_inside && object_is(item, &PyTuple_Type) &&
					   items_have(item, wanted, false));
	}
	Py_DecRef(list);
	return found;
}

/*
 * Whether a signal's handler is in @traceback. A handler is recognized by its arguments, one of
 * which is the Python frame that it has interrupted.
 */
static bool traceback_has_handler(PyObject *traceback)
{
	PyObject *entry = object_get(traceback), *outer = NULL;
	bool found = false;

	while (!found && entry && entry != Py_None) {
		PyObject *frame = PyObject_GetAttrString(entry, "tb_frame");
		PyObject *values = NULL;

		if (outer)
			values = values_take(attribute_take(object_get(frame), "f_locals"));
		found = values && items_have(values, outer, true);
		PyErr_Clear();
		Py_DecRef(values);
		Py_DecRef(outer);
		outer = frame;
		entry = attribute_take(entry, "tb_next");
	}
	Py_DecRef(entry);
	Py_DecRef(outer);
	return found;
}

bool error_belongs_to_program(void)
{
	PyObject *type, *value, *traceback;
	bool found;

	if (!PyErr_ExceptionMatches(PyExc_Exception))
		return true;
	PyErr_Fetch(&type, &value, &traceback);
	found = traceback_has_handler(traceback);
	PyErr_Restore(type, value, traceback);
	return found;
}
