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
	if (stage)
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

static PyObject *observe_collection(PyObject *unused, PyObject *args)
{
	PyObject *phase, *info, *generation;

	if (!PyArg_ParseTuple(args, "UO", &phase, &info))
		return NULL;
	generation = PyDict_GetItemString(info, "generation");
	if (generation) {
		unsigned long long number = PyLong_AsUnsignedLongLongMask(generation);

		collection_note(!PyUnicode_CompareWithASCIIString(phase, "start"),
				MIN(number, OLDEST_GENERATION));
	}
	PyErr_Clear();
	return object_none();
}

static PyObject *count_collections(PyObject *unused, PyObject *pipeline)
{
	PyObject *old = found_pipeline;

	found_pipeline = object_get(pipeline);
	Py_DecRef(old);
	return object_none();
}

static PyMethodDef functions[] = {
	METHOD("observe_collection", observe_collection, METH_VARARGS, NULL),
	METHOD("count_collections", count_collections, METH_O, NULL),
	{ 0 },
};

/* A program that embeds Python may finalize it and start it again, so forget the old objects. */
int collector_setup(PyObject *module)
{
	stage = NULL;
	found_pipeline = object_none();
	return object_add_functions(module, functions);
}
