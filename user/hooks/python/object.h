/* SPDX-License-Identifier: MIT */
/* What the extension's types have in common. The GIL guards all of the extension's state. */
#ifndef HOOKS_PYTHON_OBJECT_H
#define HOOKS_PYTHON_OBJECT_H

#include <stdbool.h>

#include "hooks/python/abi.h"

#define METHOD(name, function, flags, doc)                                \
	{                                                                 \
		name, (PyCFunction)(void (*)(void))(function), flags, doc \
	}

static inline PyObject *object_get(void *object)
{
	Py_IncRef(object);
	return object;
}

static inline PyObject *object_none(void)
{
	return object_get(Py_None);
}

static inline bool object_is(const PyObject *object, const PyTypeObject *type)
{
	return object->ob_type == type;
}

/* Make a type, and give it to @module under the last part of its name. NULL after an error. */
PyTypeObject *object_add_type(PyObject *module, const char *name, size_t size, unsigned int flags,
			      PyType_Slot *slots);

/* Put each of @functions into @owner. Like the rest, it gives -1 with an exception set. */
int object_add_functions(void *owner, PyMethodDef *functions);

/*
 * Frees @object. It is the last step of a tp_dealloc, or all of it if there are no members to drop.
 */
void object_free(PyObject *object);

/* The tp_new of a type whose objects only this extension makes. */
PyObject *object_refuse_new(PyTypeObject *type, PyObject *args, PyObject *keywords);

/* Clears a hook's own exception, if one is set, so that the program notices nothing of it. */
void error_discard(void);

/* The bytes of the str @text. NULL with a TypeError that calls it @what. */
PyObject *object_encode(PyObject *text, const char *what);

#endif
