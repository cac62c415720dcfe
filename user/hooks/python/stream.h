/* SPDX-License-Identifier: MIT */
/* stagetrace.Stream, and the frames that are named by one and a number. */
#ifndef HOOKS_PYTHON_STREAM_H
#define HOOKS_PYTHON_STREAM_H

#include <stagetrace.h>

#include "base/util.h"
#include "hooks/python/object.h"

struct stream {
	PyObject base;
	stagetrace_stream_t handle;
	PyObject *name;
};

struct frame_id {
	stagetrace_stream_t stream;
	int64_t key;
};

extern PyTypeObject *stream_type;

int stream_setup(PyObject *module);

/* From two arguments. A key is taken modulo 2^64, since GStreamer's timestamps are unsigned. */
static inline int frame_id_parse(struct frame_id *id, PyObject *const *args, Py_ssize_t count)
{
	if (unlikely(count != 2 || !object_is(args[0], stream_type))) {
		PyErr_Format(PyExc_TypeError, "expected a stagetrace.Stream and a frame's number");
		return -1;
	}
	id->stream = ((struct stream *)args[0])->handle;
	id->key = (int64_t)PyLong_AsUnsignedLongLongMask(args[1]);
	return unlikely(id->key == -1) && PyErr_Occurred() ? -1 : 0;
}

#endif
