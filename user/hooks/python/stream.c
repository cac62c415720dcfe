// SPDX-License-Identifier: MIT
#include "hooks/python/stream.h"

PyTypeObject *stream_type;

static PyObject *stream_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "name", NULL };
	PyObject *name, *bytes;
	struct stream *stream;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:Stream", names, &name))
		return NULL;
	bytes = object_encode(name, "a stream's name");
	stream = bytes ? (struct stream *)PyType_GenericAlloc(type, 0) : NULL;
	if (stream) {
		stream->handle = stagetrace_stream_open(PyBytes_AsString(bytes));
		stream->name = object_get(name);
	}
	Py_DecRef(bytes);
	return (PyObject *)stream;
}

/*
 * The handle is not closed, since that would count the frames that are in a stage as dropped when
 * the program exits.
 */
static void stream_free(struct stream *stream)
{
	Py_DecRef(stream->name);
	object_free(&stream->base);
}

static PyObject *stream_repr(struct stream *stream)
{
	return PyUnicode_FromFormat("Stream(%R)", stream->name);
}

static PyObject *stream_close(struct stream *stream, PyObject *unused)
{
	stagetrace_stream_close(stream->handle);
	return object_none();
}

/*
 * An unpickled copy shares the one stream of its name. Otherwise every message that holds a stream
 * would open a new one.
 */
static PyObject *stream_reduce(struct stream *stream, PyObject *unused)
{
	PyObject *package = PyImport_ImportModule("stagetrace");
	PyObject *find = package ? PyObject_GetAttrString(package, "_stream_named") : NULL;

	Py_DecRef(package);
	return find ? Py_BuildValue("N(O)", find, stream->name) : NULL;
}

static PyObject *streams_link(PyObject *unused, PyObject *const *args, Py_ssize_t count)
{
	struct frame_id parent, child;

	if (count != 4)
		return PyErr_Format(
			PyExc_TypeError,
			"link() takes the parent's stream and number, then the child's");
	if (frame_id_parse(&parent, args, 2) || frame_id_parse(&child, args + 2, 2))
		return NULL;
	stagetrace_link(parent.stream, parent.key, child.stream, child.key);
	return object_none();
}

static PyMethodDef methods[] = {
	METHOD("close", stream_close, METH_NOARGS,
	       "The stream has ended. Its frames that are still in a stage count as dropped."),
	METHOD("__reduce__", stream_reduce, METH_NOARGS, NULL),
	{ 0 },
};

static PyMemberDef members[] = {
	{ "name", T_OBJECT_EX, offsetof(struct stream, name), READONLY, NULL },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_doc, "Stream(name)\n--\n\nA source of frames, such as a camera." },
	{ Py_tp_new, stream_new },
	{ Py_tp_dealloc, stream_free },
	{ Py_tp_repr, stream_repr },
	{ Py_tp_methods, methods },
	{ Py_tp_members, members },
	{ 0 },
};

static PyMethodDef functions[] = {
	METHOD("link", streams_link, METH_FASTCALL,
	       "link(parent_stream, parent_frame, child_stream, child_frame, /)\n--\n\n"
	       "The child frame is made from the parent, as a crop or a batch is."),
	{ 0 },
};

int stream_setup(PyObject *module)
{
	stream_type = object_add_type(module, "stagetrace.Stream", sizeof(struct stream), 0, slots);
	return stream_type ? object_add_functions(module, functions) : -1;
}
