// SPDX-License-Identifier: MIT
#include "hooks/python/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "base/util.h"
#include "sdk/counter.h"
#include "sdk/private.h"
#include "uapi/runtime_python.h"

struct call {
	PyObject base;
	PyObject *args; /* holds the strings, until the call is left */
	struct runtime_call call;
};

const struct runtime_api *runtime;

static uint64_t latest_token;
static __thread unsigned int inferences TLS_MODEL;

static void tokens_reset(void)
{
	latest_token = 0;
}

/*
 * Tokens are odd, so that none equals an address. They start from the pid and the clock, since
 * processes in two containers may have the same pid.
 */
uint64_t runtime_new_token(void)
{
	if (!latest_token)
		latest_token = (uint64_t)getpid() << 40 | (monotonic_read() & UINT32_MAX) << 6 | 1;
	return latest_token += 2;
}

bool runtime_is_inferring(void)
{
	return inferences;
}

static bool role_infers(uint32_t role)
{
	return role == ROLE_INFER || role == ROLE_SUBMIT || role == ROLE_START;
}

static bool runtime_needed(void)
{
	if (!runtime)
		PyErr_Format(PyExc_TypeError, "this program has no preloaded library");
	return runtime;
}

static PyObject *call_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	unsigned long long object = 0, request = 0;
	const char *name = NULL, *runtime_name;
	unsigned int role;
	struct call *self;

	if (!runtime_needed() ||
	    !PyArg_ParseTuple(args, "sI|KKy", &runtime_name, &role, &object, &request, &name))
		return NULL;
	self = (struct call *)PyType_GenericAlloc(type, 0);
	if (!self)
		return NULL;
	self->args = object_get(args);
	self->call = (struct runtime_call){ .role = role,
					    .runtime = runtime_name,
					    .name = name,
					    .object = object,
					    .request = request };
	inferences += role_infers(role);
	runtime->enter(&self->call);
	return &self->base;
}

static void call_finish(struct call *self, enum runtime_outcome outcome)
{
	PyObject *args = self->args;

	if (!args)
		return;
	self->args = NULL;
	inferences -= role_infers(self->call.role) && inferences;
	runtime->leave(&self->call, outcome);
	Py_DecRef(args);
}

static PyObject *call_leave(struct call *self, PyObject *outcome)
{
	call_finish(self, PyLong_AsUnsignedLongLongMask(outcome) % OUTCOME_COUNT);
	return PyErr_Occurred() ? NULL : object_none();
}

/* A KeyboardInterrupt may come between any two lines of a hook, so leave() may never be called. */
static void call_free(struct call *self)
{
	call_finish(self, OUTCOME_LEFT);
	object_free(&self->base);
}

/* A function that parses its arguments by @format into the variables, and hands them on. */
#define FORWARD(name, format, call, ...)                                                 \
	static PyObject *forward_##name(PyObject *unused, PyObject *args)                \
	{                                                                                \
		unsigned long long a __attribute__((unused)), b __attribute__((unused)); \
		const char *s __attribute__((unused)), *t __attribute__((unused));       \
                                                                                         \
		if (!runtime_needed() || !PyArg_ParseTuple(args, format, __VA_ARGS__))   \
			return NULL;                                                     \
		runtime->call;                                                           \
		return object_none();                                                    \
	}

FORWARD(name_program, "y", name_program(s), &s)
FORWARD(describe, "Ky", describe(a, s), &a, &s)
FORWARD(derive, "KK", derive(a, b), &a, &b)
FORWARD(forget, "K", forget(a), &a)
FORWARD(complete, "KK", complete(a, b), &a, &b)
FORWARD(evidence, "KK", frame(a, b), &a, &b)
FORWARD(refuse, "ss", refuse(s, t), &s, &t)

static PyObject *new_token(PyObject *unused, PyObject *nothing)
{
	return Py_BuildValue("K", (unsigned long long)runtime_new_token());
}

static PyObject *request_of(PyObject *unused, PyObject *handle)
{
	unsigned long long request = runtime_request_of(PyLong_AsUnsignedLongLongMask(handle));

	return PyErr_Occurred() ? NULL : Py_BuildValue("K", request);
}

/* Empty without the preloaded library. */
static PyObject *entry_points(PyObject *unused, PyObject *nothing)
{
#define ROW(runtime, module, name, role, observer) { runtime, module, name, observer, role },
	static const struct row {
		const char *runtime, *module, *name, *observer;
		unsigned int role;
	} rows[] = { PYTHON_ENTRY_POINTS(ROW) };
	PyObject *list = PyList_New(0);

	for (const struct row *row = rows; list && runtime && row < rows + ARRAY_SIZE(rows);
	     row++) {
		PyObject *item = Py_BuildValue("sssIs", row->runtime, row->module, row->name,
					       row->role, row->observer);

		if (!item || PyList_Append(list, item)) {
			Py_DecRef(list);
			list = NULL;
		}
		Py_DecRef(item);
	}
	return list;
}

static PyMethodDef methods[] = {
	METHOD("leave", call_leave, METH_O, NULL),
	{ 0 },
};

static PyType_Slot slots[] = {
	{ Py_tp_new, call_new },
	{ Py_tp_dealloc, call_free },
	{ Py_tp_methods, methods },
	{ 0 },
};

#define FORWARDED(name) METHOD(#name, forward_##name, METH_VARARGS, NULL)

static PyMethodDef functions[] = {
	FORWARDED(name_program),
	FORWARDED(describe),
	FORWARDED(derive),
	FORWARDED(forget),
	FORWARDED(complete),
	FORWARDED(evidence),
	FORWARDED(refuse),
	METHOD("new_token", new_token, METH_NOARGS, NULL),
	METHOD("request_of", request_of, METH_O, NULL),
	METHOD("entry_points", entry_points, METH_NOARGS, NULL),
	{ 0 },
};

#define CONSTANT(name)      \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	long value;
} constants[] = {
	CONSTANT(ROLE_NONE),	   CONSTANT(ROLE_CAPTURE),  CONSTANT(ROLE_LOAD),
	CONSTANT(ROLE_INFER),	   CONSTANT(ROLE_SUBMIT),   CONSTANT(OUTCOME_DONE),
	CONSTANT(OUTCOME_NOT_YET), CONSTANT(OUTCOME_ENDED), CONSTANT(OUTCOME_FAILED),
	CONSTANT(OUTCOME_LEFT),	   CONSTANT(FRAME_IS_IN),   CONSTANT(FRAME_READ_FROM),
	CONSTANT(FRAME_SENT),	   CONSTANT(FRAME_ASKED),   CONSTANT(FRAME_RECEIVED),
	CONSTANT(FRAME_DISCARDED), CONSTANT(FRAME_RESUMED), CONSTANT(ROLE_FLUSH),
	CONSTANT(ROLE_ENQUEUE),	   CONSTANT(FRAME_QUEUED),  CONSTANT(FRAME_STRANDED),
};

int runtime_setup(PyObject *module)
{
	runtime = dlsym(RTLD_DEFAULT, RUNTIME_API_SYMBOL);
	pthread_atfork(NULL, NULL, tokens_reset);
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value))
			return -1;
	if (!object_add_type(module, "stagetrace._native.Call", sizeof(struct call), 0, slots))
		return -1;
	return object_add_functions(module, functions);
}
