// SPDX-License-Identifier: MIT
#include "hooks/python/collector.h"

#include <time.h>

#include "base/util.h"
#include "hooks/python/frame.h"
#include "hooks/python/visit.h"

#define SHORTEST_PAUSE NS_PER_MS
#define OLDEST_GENERATION 2

static PyObject *found_pipeline;
static struct stage *stage; /* the latest that was used */
static struct visit visit;
static bool was_long[OLDEST_GENERATION + 1];
static int64_t since;

/* Waiting for a CPU does not make a collection long. */
static int64_t thread_time(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void pause_begin(void)
{
	const struct frame *frame = frame_current();
	PyObject *pipeline = frame ? frame->pipeline : found_pipeline;

	if (pipeline == Py_None)
		return;
	if (!stage || stage->pipeline != pipeline) {
		Py_DecRef((PyObject *)stage);
		stage = (struct stage *)PyObject_CallFunction((PyObject *)stage_type, "Oss",
							      pipeline, "gc", "COLLECTION");
	}
	if (!stage)
		error_discard();
	else
		visit_begin(&visit, stage, VISIT_TENTATIVE);
}

static void collection_note(bool starts, unsigned int generation)
{
	if (!starts) {
		was_long[generation] = thread_time() - since >= SHORTEST_PAUSE;
		visit_end(&visit, was_long[generation]);
		return;
	}
	/* Another interpreter's collection may be under way. */
	visit_end(&visit, false);
	/* Young generations are collected thousands of times a second, and seldom take long. */
	if (generation == OLDEST_GENERATION || was_long[generation])
		pause_begin();
	since = thread_time();
}

static PyObject *observe_collection(PyObject *self, PyObject *const *args, size_t count,
				    PyObject *keywords)
{
	PyObject *generation;

	/* The top bit of @count is a flag. */
	if ((count & SIZE_MAX >> 1) != 2 || !object_is(args[0], &PyUnicode_Type))
		return PyErr_Format(PyExc_TypeError, "it takes a phase and a dict");
	generation = PyDict_GetItemString(args[1], "generation");
	if (generation) {
		unsigned long long number = PyLong_AsUnsignedLongLongMask(generation);

		collection_note(!PyUnicode_CompareWithASCIIString(args[0], "start"),
				MIN(number, OLDEST_GENERATION));
	}
	error_discard();
	return object_none();
}

/*
 * A call of a function counts towards the recursion limit, and would fail in a collection that
 * starts at the limit. An object's own vectorcall does not count.
 */
struct observer {
	PyObject base;
	__typeof__(&observe_collection) vectorcall;
};

static PyMemberDef members[] = {
	{ "__vectorcalloffset__", T_PYSSIZET, offsetof(struct observer, vectorcall), READONLY },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, object_refuse_new },
	{ Py_tp_dealloc, object_free },
	{ Py_tp_call, PyVectorcall_Call },
	{ Py_tp_members, members },
	{ 0 },
};

static int observer_add(PyObject *module)
{
	PyTypeObject *type =
		object_add_type(module, "stagetrace._native.CollectionObserver",
				sizeof(struct observer), Py_TPFLAGS_HAVE_VECTORCALL, slots);
	struct observer *observer = type ? (struct observer *)PyType_GenericAlloc(type, 0) : NULL;
	int result;

	if (!observer)
		return -1;
	/* Python 3.8 does not take it from the member. */
	((struct type_start *)type)->vectorcall_offset = members->offset;
	observer->vectorcall = observe_collection;
	result = PyObject_SetAttrString(module, "observe_collection", &observer->base);
	Py_DecRef(&observer->base);
	return result;
}

static PyObject *count_collections(PyObject *unused, PyObject *pipeline)
{
	PyObject *old = found_pipeline;

	found_pipeline = object_get(pipeline);
	Py_DecRef(old);
	return object_none();
}

static PyMethodDef functions[] = {
	METHOD("count_collections", count_collections, METH_O, NULL),
	{ 0 },
};

/* A program that embeds Python may finalize it and start it again, so forget the old objects. */
int collector_setup(PyObject *module)
{
	stage = NULL;
	found_pipeline = object_none();
	return observer_add(module) ?: object_add_functions(module, functions);
}
