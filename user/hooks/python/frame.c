// SPDX-License-Identifier: MIT
/*
 * Open frames are on two lists, oldest first, and a thread finds its own there by its number. The
 * frames of a task, such as asyncio's, are also chained from a context variable, which the tasks
 * that it starts inherit. Setting that variable costs more than all the rest of a mark, so it is
 * not done for a plain thread.
 */
#include "hooks/python/frame.h"

#include "hooks/python/tasks.h"
#include "sdk/private.h"

/* A program may begin frames that another process ends. Past this, the oldest are forgotten. */
#define MOST_BEGUN 256

static PyTypeObject *frame_type;
static PyObject *idle; /* stands in for every frame while nobody records */
static PyObject *task_frame;
static bool tasks_have_frames;

static struct list entered; /* by a with statement, which keeps them alive */
static struct list begun; /* this list has a reference to each */
static unsigned int begun_count;

static uint32_t thread_number(void)
{
	static __thread uint32_t number TLS_MODEL;
	static uint32_t latest;

	return number ?: (number = ++latest);
}

/* The first of the chain from @frame on that is not over. */
static struct frame *chain_first(struct frame *frame)
{
	while (frame && frame->is_over)
		frame = frame->outer;
	return frame;
}

/* The current task's frame, or NULL. It is a borrowed reference, which the context keeps alive. */
static struct frame *task_get(void)
{
	PyObject *value = NULL;

	if (tasks_have_frames && PyContextVar_Get(task_frame, NULL, &value))
		PyErr_Clear();
	Py_DecRef(value);
	return value == Py_None ? NULL : (struct frame *)value;
}

static void task_set(struct frame *frame)
{
	PyObject *token = PyContextVar_Set(task_frame, frame ? &frame->base : Py_None);

	if (!token)
		PyErr_Clear();
	Py_DecRef(token);
	tasks_have_frames = true;
}

static void outer_set(struct frame *frame, struct frame *outer)
{
	struct frame *old = frame->outer;

	frame->outer = (struct frame *)object_get(outer);
	Py_DecRef((PyObject *)old);
}

/*
 * Frames that are over are unlinked here. Otherwise the chain of a task whose frames overlap would
 * grow for ever.
 */
static void task_enter(struct frame *frame)
{
	struct frame *outer = chain_first(task_get());

	for (struct frame *each = outer; each; each = each->outer) {
		/*
		 * A context manager that is entered again may be on the chain from the last time.
		 */
		if (each == frame)
			return;
		outer_set(each, chain_first(each->outer));
	}
	outer_set(frame, outer);
	task_set(frame);
}

static void frame_open(struct frame *frame, struct list *list)
{
	static uint64_t serial;

	frame->serial = ++serial;
	frame->is_open = true;
	frame->is_over = frame->is_dropped = false;
	frame->thread = tasks_take_turns() ? 0 : thread_number();
	list_append(list, &frame->link);
	if (!frame->thread)
		task_enter(frame);
}

/* The last object is reused if nothing else refers to it, which in most loops is every time. */
static struct frame *frame_make(stagetrace_stage_t stage, PyObject *pipeline, struct frame_id id)
{
	static struct frame *spare;
	struct frame *frame = spare;

	if (!frame || frame->base.ob_refcnt > 1 || frame->is_open || frame->outer) {
		frame = (struct frame *)PyType_GenericAlloc(frame_type, 0);
		if (!frame)
			return NULL;
		Py_DecRef((PyObject *)spare);
		spare = frame;
	}
	if (frame->pipeline != pipeline) {
		Py_DecRef(frame->pipeline);
		frame->pipeline = object_get(pipeline);
	}
	frame->stage = stage;
	frame->id = id;
	return (struct frame *)object_get(frame);
}

PyObject *frame_new(stagetrace_stage_t stage, PyObject *pipeline, struct frame_id id)
{
	if (!stagetrace_wanted_(stage))
		return object_get(idle);
	return (PyObject *)frame_make(stage, pipeline, id);
}

static void frame_free(struct frame *frame)
{
	if (frame->is_open)
		list_remove(&entered, &frame->link);
	Py_DecRef(frame->pipeline);
	Py_DecRef((PyObject *)frame->outer);
	object_free(&frame->base);
}

static PyObject *frame_enter(struct frame *frame, PyObject *unused)
{
	if (!frame->is_open)
		frame_open(frame, &entered);
	stagetrace_begin(frame->stage, frame->id.stream, frame->id.key);
	return object_none();
}

/*
 * Tasks that were started inside the with block keep the frame. Only the current task goes back to
 * its outer frame.
 */
static PyObject *frame_exit(struct frame *frame, PyObject *const *args, Py_ssize_t count)
{
	if (!frame->is_dropped)
		stagetrace_end(frame->stage, frame->id.stream, frame->id.key);
	if (!frame->is_open)
		return object_none();
	frame->is_open = false;
	list_remove(&entered, &frame->link);
	if (!frame->thread && task_get() == frame)
		task_set(frame->outer);
	else
		frame->is_over = true;
	return object_none();
}

static void begun_remove(struct frame *frame)
{
	frame->is_open = false;
	frame->is_over = true;
	list_remove(&begun, &frame->link);
	begun_count--;
	Py_DecRef(&frame->base);
}

void frame_begun(stagetrace_stage_t stage, PyObject *pipeline, struct frame_id id)
{
	struct frame *frame = frame_make(stage, pipeline, id);

	if (!frame) {
		PyErr_Clear();
		return;
	}
	if (begun_count++ >= MOST_BEGUN)
		begun_remove(list_first(&begun, struct frame, link));
	frame_open(frame, &begun);
}

static struct frame *frame_find(const struct list *list, stagetrace_stage_t stage,
				struct frame_id id)
{
	struct frame *frame = list_last(list, struct frame, link);

	while (frame && (frame->id.key != id.key || frame->stage != stage ||
			 STREAM_INDEX(frame->id.stream) != STREAM_INDEX(id.stream)))
		frame = list_previous(frame, link);
	return frame;
}

void frame_ended(stagetrace_stage_t stage, struct frame_id id)
{
	struct frame *frame = frame_find(&begun, stage, id);

	if (frame)
		begun_remove(frame);
}

void frame_dropped(stagetrace_stage_t stage, struct frame_id id)
{
	struct frame *frame = frame_find(&entered, stage, id);

	if (frame)
		frame->is_dropped = true;
	else
		frame_ended(stage, id);
}

/* This thread's latest on @list, if that is later than @other. */
static const struct frame *later_on_thread(const struct list *list, const struct frame *other)
{
	const struct frame *frame = list_last(list, struct frame, link);

	for (; frame && (!other || frame->serial > other->serial);
	     frame = list_previous(frame, link))
		if (frame->thread == thread_number())
			return frame;
	return other;
}

const struct frame *frame_current(void)
{
	return later_on_thread(&begun, later_on_thread(&entered, chain_first(task_get())));
}

static PyObject *frame_pipeline(PyObject *unused, PyObject *nothing)
{
	const struct frame *frame = frame_current();

	return object_get(frame ? frame->pipeline : Py_None);
}

static PyObject *idle_pass(PyObject *unused, PyObject *const *args, Py_ssize_t count)
{
	return object_none();
}

static PyMethodDef methods[] = {
	METHOD("__enter__", frame_enter, METH_NOARGS, NULL),
	METHOD("__exit__", frame_exit, METH_FASTCALL, NULL),
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, object_refuse_new },
	{ Py_tp_dealloc, frame_free },
	{ Py_tp_methods, methods },
	{ 0 },
};

/* Plain functions, since binding two methods is half of what a with statement costs. */
static PyMethodDef idle_functions[] = {
	METHOD("__enter__", idle_pass, METH_FASTCALL, NULL),
	METHOD("__exit__", idle_pass, METH_FASTCALL, NULL),
	{ 0 },
};

static PyMethodDef functions[] = {
	METHOD("frame_pipeline", frame_pipeline, METH_NOARGS, NULL),
	{ 0 },
};

int frame_setup(PyObject *module)
{
	PyTypeObject *idle_type = object_add_type(module, "stagetrace._native.Idle",
						  sizeof(PyObject), 0, (PyType_Slot[]){ { 0 } });

	if (!idle_type || object_add_functions(idle_type, idle_functions))
		return -1;
	idle = PyType_GenericAlloc(idle_type, 0);
	task_frame = idle ? PyContextVar_New("stagetrace.frame", NULL) : NULL;
	if (!task_frame)
		return -1;
	frame_type =
		object_add_type(module, "stagetrace._native.Frame", sizeof(struct frame), 0, slots);
	return frame_type ? object_add_functions(module, functions) : -1;
}
