// SPDX-License-Identifier: MIT
#include "hooks/python/visit.h"

#include "hooks/python/frame.h"
#include "hooks/python/runtime.h"
#include "hooks/python/tasks.h"
#include "sdk/counter.h"
#include "sdk/private.h"

struct visit_object {
	PyObject base;
	struct visit visit;
};

static PyTypeObject *visit_type;
static __thread struct visit_place place TLS_MODEL;

static uint32_t runtime_stage(const struct stage *stage, const char *pipeline, const char *module,
			      const char *process)
{
	return runtime->stage(pipeline, module, process);
}

static void visit_call(struct visit *visit, struct stage *stage, unsigned int flags)
{
	if (!stage->runtime_handle)
		stage->runtime_handle = stage_look_up(stage, runtime_stage);
	visit->call = (struct runtime_call){ .role = ROLE_STAGE, .stage = stage->runtime_handle };
	visit->route = ROUTE_CALL;
	if (flags & VISIT_SUSPENDS || tasks_suspend_functions()) {
		visit->call.role = ROLE_RANGE;
		visit->call.request = runtime_new_token();
		visit->route = ROUTE_RANGE;
	}
	runtime->enter(&visit->call);
	if (visit->route == ROUTE_RANGE)
		runtime->leave(&visit->call, OUTCOME_DONE);
}

static void visit_mark(struct visit *visit, struct frame_id id, unsigned int flags)
{
	visit->id = id;
	visit->route = flags & VISIT_TENTATIVE ? ROUTE_SPAN : ROUTE_MARKS;
	if (visit->route == ROUTE_SPAN)
		visit->since = monotonic_read();
	else
		stagetrace_begin(visit->stage, id.stream, id.key);
}

static stagetrace_stream_t stream_of_calls(void)
{
	static stagetrace_stream_t stream;

	return stream ?: (stream = stagetrace_stream_open(RUNTIME_LOOSE_STREAM));
}

/*
 * A new frame, for a call that belongs to none. Its key is unique across processes, or calls in two
 * processes would be taken for one frame.
 */
static struct frame_id frame_of_its_own(void)
{
	return (struct frame_id){ stream_of_calls(), (int64_t)runtime_new_token() };
}

static void visit_init(struct visit *visit, const struct stage *stage)
{
	visit->route = ROUTE_NONE;
	visit->stage = stage->handle;
	visit->outer = place;
}

void visit_begin(struct visit *visit, struct stage *stage, unsigned int flags)
{
	const struct frame *frame;

	visit_init(visit, stage);
	if (!stagetrace_wanted_(stage->handle))
		return;
	frame = frame_current();
	if (!frame && runtime && !(stage->flags & STAGETRACE_LOAD)) {
		visit_call(visit, stage, flags);
		return;
	}
	if (!flags) {
		place = (struct visit_place){ stage->handle, frame ? frame->serial : 0 };
		/* Recursion is one visit. */
		if (place.stage == visit->outer.stage && place.serial == visit->outer.serial &&
		    (frame || !tasks_suspend_functions()))
			return;
	}
	visit_mark(visit, frame ? frame->id : frame_of_its_own(), flags);
}

void visit_end(struct visit *visit, bool counted)
{
	enum runtime_outcome outcome = counted ? OUTCOME_DONE : OUTCOME_NOT_YET;

	if (visit->route == ROUTE_MARKS)
		stagetrace_end(visit->stage, visit->id.stream, visit->id.key);
	else if (visit->route == ROUTE_SPAN && counted)
		stagetrace_span(visit->stage, visit->id.stream, visit->id.key, visit->since,
				monotonic_read());
	else if (visit->route == ROUTE_CALL)
		runtime->leave(&visit->call, outcome);
	else if (visit->route == ROUTE_RANGE)
		runtime->complete(visit->call.request, outcome);
	if (visit->route == ROUTE_MARKS && place.stage == visit->stage)
		place = visit->outer;
	visit->route = ROUTE_NONE;
}

/* A probe's settings may name the stream, or both it and the key. */
static int visit_begin_at(struct visit *visit, struct stage *stage, unsigned int flags,
			  PyObject *given[2])
{
	struct frame_id id = frame_of_its_own();

	if (given[1] != Py_None && frame_id_parse(&id, given, 2))
		return -1;
	id.stream = ((struct stream *)given[0])->handle;
	visit_init(visit, stage);
	visit_mark(visit, id, flags);
	return 0;
}

static PyObject *visit_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	PyObject *given[2] = { NULL, Py_None };
	struct visit_object *self;
	unsigned int flags = 0;
	struct stage *stage;

	if (!PyArg_ParseTuple(args, "O!|IO!O", stage_type, &stage, &flags, stream_type, &given[0],
			      &given[1]))
		return NULL;
	self = (struct visit_object *)PyType_GenericAlloc(type, 0);
	if (self && !given[0]) {
		visit_begin(&self->visit, stage, flags);
	} else if (self && visit_begin_at(&self->visit, stage, flags, given)) {
		Py_DecRef(&self->base);
		return NULL;
	}
	return (PyObject *)self;
}

static void visit_free(struct visit_object *self)
{
	visit_end(&self->visit, false);
	object_free(&self->base);
}

static PyObject *visit_enter(PyObject *self, PyObject *unused)
{
	return object_get(self);
}

static PyObject *visit_exit(struct visit_object *self, PyObject *const *args, Py_ssize_t count)
{
	visit_end(&self->visit, true);
	return object_none();
}

static PyObject *visit_cancel(struct visit_object *self, PyObject *unused)
{
	visit_end(&self->visit, false);
	return object_none();
}

static PyMethodDef methods[] = {
	METHOD("__enter__", visit_enter, METH_NOARGS, NULL),
	METHOD("__exit__", visit_exit, METH_FASTCALL, NULL),
	METHOD("end", visit_exit, METH_FASTCALL, NULL),
	METHOD("cancel", visit_cancel, METH_NOARGS, NULL),
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, visit_new },
	{ Py_tp_dealloc, visit_free },
	{ Py_tp_methods, methods },
	{ 0 },
};

int visit_setup(PyObject *module)
{
	visit_type = object_add_type(module, "stagetrace._native.Visit",
				     sizeof(struct visit_object), 0, slots);
	if (!visit_type || PyModule_AddIntConstant(module, "VISIT_SUSPENDS", VISIT_SUSPENDS))
		return -1;
	return PyModule_AddIntConstant(module, "VISIT_TENTATIVE", VISIT_TENTATIVE);
}
