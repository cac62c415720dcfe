// SPDX-License-Identifier: MIT
#include "hooks/python/wrapper.h"

#include "hooks/python/runtime.h"
#include "hooks/python/signals.h"
#include "hooks/python/visit.h"

struct wrapper {
	PyObject base;
	PyObject *function, *observer;
	PyObject *weak_references;
	bool outermost_only;
	bool binds; /* on a class it is given self, as a function is but a callable object is not */
};

static PyTypeObject *wrapper_type;
static PyObject *compiler_switch; /* or NULL */

static PyObject *wrapper_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	PyObject *function, *observer;
	struct wrapper *wrapper;
	int outermost_only = 0;

	if (!PyArg_ParseTuple(args, "OO|p", &function, &observer, &outermost_only))
		return NULL;
	wrapper = (struct wrapper *)PyType_GenericAlloc(type, 0);
	if (wrapper) {
		wrapper->function = object_get(function);
		wrapper->observer = object_get(observer);
		wrapper->outermost_only = outermost_only;
		wrapper->binds = PyObject_HasAttrString(function, "__get__");
	}
	return (PyObject *)wrapper;
}

static int wrapper_traverse(struct wrapper *wrapper, int (*visit)(PyObject *, void *),
			    void *context)
{
	return visit(wrapper->function, context) ?: visit(wrapper->observer, context);
}

static void wrapper_free(struct wrapper *wrapper)
{
	PyObject_GC_UnTrack(wrapper);
	if (wrapper->weak_references)
		PyObject_ClearWeakRefs(&wrapper->base);
	Py_DecRef(wrapper->function);
	Py_DecRef(wrapper->observer);
	PyObject_GC_Del(wrapper);
	Py_DecRef((PyObject *)wrapper_type);
}

static PyObject *hide_from_compiler(PyObject *unused, PyObject *function)
{
	compiler_switch = object_get(function);
	return object_none();
}

/* Gives the compiler that this thread had, or NULL. An exception that is set stays. */
static PyObject *compiler_swap(PyObject *compiler)
{
	PyObject *type, *value, *traceback, *old;

	if (!compiler_switch || !compiler)
		return NULL;
	PyErr_Fetch(&type, &value, &traceback);
	old = PyObject_CallFunctionObjArgs(compiler_switch, compiler, NULL);
	PyErr_Restore(type, value, traceback);
	return old;
}

/* Call an observer. NULL only for what the program must see, such as a KeyboardInterrupt. */
static PyObject *observer_call(PyObject *observer, PyObject *first, PyObject *second,
			       PyObject *fallback)
{
	PyObject *compiler = compiler_swap(Py_None);
	PyObject *result = PyObject_CallFunctionObjArgs(observer, first, second, NULL);

	if (compiler != Py_None)
		Py_DecRef(compiler_swap(compiler));
	Py_DecRef(compiler);
	if (result || error_belongs_to_program())
		return result;
	error_discard();
	return object_get(fallback);
}

/* Takes the reference to @result, which is NULL with an exception set if the call has failed. */
static PyObject *observer_finish(PyObject *after, PyObject *result)
{
	PyObject *type, *value, *traceback, *given;

	/*
	 * Run pending signal handlers first. One that raised inside the observer would cut it
	 * short.
	 */
	if (result && !PyErr_CheckSignals()) {
		given = observer_call(after, result, Py_None, result);
		Py_DecRef(result);
		return given;
	}
	PyErr_Fetch(&type, &value, &traceback);
	Py_DecRef(result);
	given = observer_call(after, Py_None, type, Py_None);
	if (given) {
		Py_DecRef(given);
		PyErr_Restore(type, value, traceback);
		return NULL;
	}
	Py_DecRef(type);
	Py_DecRef(value);
	Py_DecRef(traceback);
	return NULL;
}

static PyObject *wrapper_observe(struct wrapper *wrapper, PyObject *args, PyObject *keywords)
{
	PyObject *list = PyErr_CheckSignals() ? NULL : PySequence_List(args);
	PyObject *dict = !list ? NULL : keywords ? PyDict_Copy(keywords) : PyDict_New();
	PyObject *after = dict ? observer_call(wrapper->observer, list, dict, Py_None) : NULL;
	PyObject *tuple = after ? PyList_AsTuple(list) : NULL, *result = NULL;

	if (tuple)
		result = PyObject_Call(wrapper->function, tuple, PyDict_Size(dict) ? dict : NULL);
	if (tuple && after != Py_None)
		result = observer_finish(after, result);
	Py_DecRef(tuple);
	Py_DecRef(after);
	Py_DecRef(dict);
	Py_DecRef(list);
	return result;
}

static PyObject *wrapper_call(struct wrapper *wrapper, PyObject *args, PyObject *keywords)
{
	struct visit visit;
	PyObject *result;

	if (!object_is(wrapper->observer, stage_type))
		return wrapper_observe(wrapper, args, keywords);
	visit_begin(&visit, (struct stage *)wrapper->observer, 0);
	result = PyObject_Call(wrapper->function, args, keywords);
	visit_end(&visit, true);
	return result;
}

/*
 * With @outermost_only, a call inside an inference gets the bare function. A model calls hundreds
 * of its layers, and those then cost nothing extra.
 */
static PyObject *wrapper_bind(struct wrapper *wrapper, PyObject *object, PyObject *type)
{
	bool on_type = !object || object == Py_None || !wrapper->binds;
	PyObject *function = wrapper->outermost_only && (on_type || runtime_is_inferring()) ?
				     wrapper->function :
				     &wrapper->base;

	return on_type ? object_get(function) : PyMethod_New(function, object);
}

static PyObject *wrapper_get(struct wrapper *wrapper, PyObject *name)
{
	static const char *const own[] = { "__call__", "__get__", "__reduce__", "__reduce_ex__" };

	if (!PyUnicode_CompareWithASCIIString(name, "__wrapped__"))
		return object_get(wrapper->function);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (!PyUnicode_CompareWithASCIIString(name, own[i]))
			return PyObject_GenericGetAttr(&wrapper->base, name);
	return PyObject_GetAttr(wrapper->function, name);
}

static int wrapper_set(struct wrapper *wrapper, PyObject *name, PyObject *value)
{
	return PyObject_SetAttr(wrapper->function, name, value);
}

static PyObject *wrapper_repr(struct wrapper *wrapper)
{
	return PyObject_Repr(wrapper->function);
}

/* It is pickled by its name, as a function is. */
static PyObject *wrapper_reduce(struct wrapper *wrapper, PyObject *unused)
{
	return PyObject_GetAttrString(wrapper->function, "__qualname__");
}

static PyMethodDef methods[] = {
	METHOD("__reduce__", wrapper_reduce, METH_NOARGS, NULL),
	METHOD("__reduce_ex__", wrapper_reduce, METH_O, NULL),
	{ 0 },
};

/* Python 3.8 takes this for an ordinary member, and its wrappers have no weak references. */
static PyMemberDef members[] = {
	{ "__weaklistoffset__", T_PYSSIZET, offsetof(struct wrapper, weak_references), READONLY },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, wrapper_new },
	{ Py_tp_dealloc, wrapper_free },
	{ Py_tp_traverse, wrapper_traverse },
	{ Py_tp_call, wrapper_call },
	{ Py_tp_descr_get, wrapper_bind },
	{ Py_tp_getattro, wrapper_get },
	{ Py_tp_setattro, wrapper_set },
	{ Py_tp_repr, wrapper_repr },
	{ Py_tp_methods, methods },
	{ Py_tp_members, members },
	{ 0 },
};

static PyMethodDef functions[] = {
	METHOD("hide_from_compiler", hide_from_compiler, METH_O, NULL),
	{ 0 },
};

int wrapper_setup(PyObject *module)
{
	compiler_switch = NULL;
	wrapper_type = object_add_type(module, "stagetrace._native.Wrapper", sizeof(struct wrapper),
				       Py_TPFLAGS_HAVE_GC, slots);
	return wrapper_type ? object_add_functions(module, functions) : -1;
}
