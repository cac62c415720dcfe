// SPDX-License-Identifier: MIT
#include "hooks/python/stage.h"

#include "hooks/python/frame.h"

PyTypeObject *stage_type;

uint32_t stage_look_up(const struct stage *stage,
		       uint32_t (*find)(const struct stage *stage, const char *pipeline,
					const char *module, const char *process))
{
	PyObject *pipeline = object_encode(stage->pipeline, "a pipeline's name");
	PyObject *process = pipeline ? object_encode(stage->process, "a process's name") : NULL;
	PyObject *module = NULL;
	uint32_t handle = 0;

	if (process && stage->module != Py_None)
		module = object_encode(stage->module, "a module's name");
	if (process && (module || stage->module == Py_None))
		handle = find(stage, PyBytes_AsString(pipeline),
			      module ? PyBytes_AsString(module) : NULL, PyBytes_AsString(process));
	Py_DecRef(pipeline);
	Py_DecRef(module);
	Py_DecRef(process);
	return handle;
}

static uint32_t stage_register(const struct stage *stage, const char *pipeline, const char *module,
			       const char *process)
{
	return stagetrace_stage(pipeline, module, process, stage->flags);
}

static PyObject *stage_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "pipeline", "module", "process", "load", "reused_keys", NULL };
	PyObject *pipeline, *module, *process = Py_None;
	int load = 0, reused_keys = 0;
	struct stage *stage;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|Opp:Stage", names, &pipeline, &module,
					 &process, &load, &reused_keys))
		return NULL;
	stage = (struct stage *)PyType_GenericAlloc(type, 0);
	if (!stage)
		return NULL;
	stage->flags = (load ? STAGETRACE_LOAD : 0) | (reused_keys ? STAGETRACE_REUSED_KEYS : 0);
	stage->pipeline = object_get(pipeline);
	stage->module = object_get(module);
	stage->process = process != Py_None ?
				 object_get(process) :
				 Py_BuildValue("s", module == Py_None ? "OVERALL" : "PROCESS");
	if (stage->process)
		stage->handle = stage_look_up(stage, stage_register);
	if (PyErr_Occurred()) {
		Py_DecRef(&stage->base);
		return NULL;
	}
	stage->is_queue = !PyUnicode_CompareWithASCIIString(stage->process, "INPUT_QUEUE");
	return &stage->base;
}

static void stage_free(struct stage *stage)
{
	Py_DecRef(stage->pipeline);
	Py_DecRef(stage->module);
	Py_DecRef(stage->process);
	object_free(&stage->base);
}

static PyObject *stage_repr(struct stage *stage)
{
	return PyUnicode_FromFormat("Stage(%R, %R, %R)", stage->pipeline, stage->module,
				    stage->process);
}

static PyObject *stage_reduce(struct stage *stage, PyObject *unused)
{
	return Py_BuildValue("O(OOOII)", stage_type, stage->pipeline, stage->module, stage->process,
			     stage->flags & STAGETRACE_LOAD, stage->flags & STAGETRACE_REUSED_KEYS);
}

static PyObject *stage_decorate(PyObject *stage, PyObject *args, PyObject *keywords)
{
	PyObject *function, *module, *result;

	if (!PyArg_ParseTuple(args, "O:Stage", &function))
		return NULL;
	module = PyImport_ImportModule("stagetrace._decorator");
	result = module ? PyObject_CallMethod(module, "decorate", "OO", stage, function) : NULL;
	Py_DecRef(module);
	return result;
}

static PyObject *stage_frame(struct stage *stage, PyObject *const *args, Py_ssize_t count)
{
	struct frame_id id;

	if (frame_id_parse(&id, args, count))
		return NULL;
	return frame_new(stage->handle, stage->pipeline, id);
}

static PyObject *stage_begin(struct stage *stage, PyObject *const *args, Py_ssize_t count)
{
	struct frame_id id;

	if (frame_id_parse(&id, args, count))
		return NULL;
	if (stagetrace_wanted_(0) && !stage->is_queue)
		frame_begun(stage->handle, stage->pipeline, id);
	stagetrace_begin(stage->handle, id.stream, id.key);
	return object_none();
}

static PyObject *stage_end(struct stage *stage, PyObject *const *args, Py_ssize_t count)
{
	struct frame_id id;

	if (frame_id_parse(&id, args, count))
		return NULL;
	stagetrace_end(stage->handle, id.stream, id.key);
	frame_ended(stage->handle, id);
	return object_none();
}

static PyObject *stage_drop(struct stage *stage, PyObject *const *args, Py_ssize_t count)
{
	struct frame_id id;

	if (frame_id_parse(&id, args, count))
		return NULL;
	stagetrace_drop(stage->handle, id.stream, id.key);
	frame_dropped(stage->handle, id);
	return object_none();
}

static PyObject *stages_connect(PyObject *unused, PyObject *args)
{
	struct stage *from, *to;

	if (!PyArg_ParseTuple(args, "O!O!:connect", stage_type, &from, stage_type, &to))
		return NULL;
	stagetrace_connect(from->handle, to->handle);
	return object_none();
}

static PyObject *stages_enabled(PyObject *unused, PyObject *nothing)
{
	return PyBool_FromLong(stagetrace_enabled());
}

#define MARK(name, doc) \
	METHOD(#name, stage_##name, METH_FASTCALL, #name "($self, stream, frame, /)\n--\n\n" doc)

static PyMethodDef methods[] = {
	MARK(frame, "For a with statement: the frame is in this stage until its block is left."),
	MARK(begin, "The frame enters this stage."),
	MARK(end, "The frame leaves this stage, on any thread."),
	MARK(drop, "This stage discards the frame, whether or not it has begun."),
	METHOD("__reduce__", stage_reduce, METH_NOARGS, NULL),
	{ 0 },
};

static PyMemberDef members[] = {
	{ "pipeline", T_OBJECT_EX, offsetof(struct stage, pipeline), READONLY, NULL },
	{ "module", T_OBJECT_EX, offsetof(struct stage, module), READONLY, NULL },
	{ "process", T_OBJECT_EX, offsetof(struct stage, process), READONLY, NULL },
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_doc,
	  "Stage(pipeline, module, process=None, load=False, reused_keys=False)\n--\n\n"
	  "A step that frames go through. A module of None is the whole pipeline.\n"
	  "As a decorator, it times each call for the frame that its thread or task is on." },
	{ Py_tp_new, stage_new },
	{ Py_tp_dealloc, stage_free },
	{ Py_tp_repr, stage_repr },
	{ Py_tp_call, stage_decorate },
	{ Py_tp_methods, methods },
	{ Py_tp_members, members },
	{ 0 },
};

static PyMethodDef functions[] = {
	METHOD("connect", stages_connect, METH_VARARGS,
	       "connect(from_stage, to_stage, /)\n--\n\nFrames go from one stage to the other."),
	METHOD("enabled", stages_enabled, METH_NOARGS,
	       "enabled()\n--\n\nWhether someone records: for skipping work that only a trace needs."),
	{ 0 },
};

int stage_setup(PyObject *module)
{
	stage_type = object_add_type(module, "stagetrace.Stage", sizeof(struct stage), 0, slots);
	return stage_type ? object_add_functions(module, functions) : -1;
}
