// SPDX-License-Identifier: MIT
/*
 * Starts the hooks for Python where its sitecustomize does not: under -E, -I or -S, or after a
 * wrapper has changed PYTHONPATH. An audit hook does it, just before the program's first code runs.
 *
 * That hook can be added only once Python has chosen its allocator, which later frees it. So it is
 * added from isatty(), which Python calls as it opens its standard streams.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "hooks/preload/hook.h"
#include "hooks/preload/lookup.h"

#define PY_FILE_INPUT 257
#define PY_EVAL_INPUT 258

/* CPython has had all of these since 3.8. Objects are opaque, so any build of it will do. */
#define PYTHON_FUNCTIONS(X)                                                       \
	X(int, PySys_AddAuditHook, int (*)(const char *, void *, void *), void *) \
	X(int, Py_IsInitialized, void)                                            \
	X(void *, PyGILState_GetThisThreadState, void)                            \
	X(int, PyGILState_Ensure, void)                                           \
	X(void, PyGILState_Release, int)                                          \
	X(void *, PyEval_GetFrame, void)                                          \
	X(void *, PySys_GetObject, const char *)                                  \
	X(void *, PyUnicode_DecodeFSDefault, const char *)                        \
	X(void *, Py_BuildValue, const char *, ...)                               \
	X(void *, PyRun_StringFlags, const char *, int, void *, void *, void *)   \
	X(int, PyObject_IsTrue, void *)                                           \
	X(void, PyErr_Clear, void)                                                \
	X(void, Py_DecRef, void *)

#define MEMBER(type, name, ...) type (*name)(__VA_ARGS__);
static struct {
	PYTHON_FUNCTIONS(MEMBER)
} python;

static char directory[PATH_MAX];
static bool awaits_python;

static const char will_start[] = "not flags.no_site and path[0] == directory";

static const char start[] = "path.insert(0, directory)\n"
			    "try:\n"
			    "    with open(directory + '/sitecustomize.py', 'rb') as file:\n"
			    "        exec(file.read(), {'__name__': 'stagetrace'})\n"
			    "finally:\n"
			    "    path.remove(directory)\n";

/* Whether @code gives a true value. An exception is discarded. */
static bool code_run(const char *code, int kind)
{
	void *names = python.Py_BuildValue("{sOsOsN}", "flags", python.PySys_GetObject("flags"),
					   "path", python.PySys_GetObject("path"), "directory",
					   python.PyUnicode_DecodeFSDefault(directory));
	void *result = names ? python.PyRun_StringFlags(code, kind, names, names, NULL) : NULL;
	bool is_true = result && python.PyObject_IsTrue(result) > 0;

	python.PyErr_Clear();
	python.Py_DecRef(result);
	python.Py_DecRef(names);
	return is_true;
}

/* The python command says when it runs the program. One that embeds Python just executes code. */
static int audit(const char *event, void *arguments, void *unused)
{
	static bool has_started;

	if (has_started || !python.Py_IsInitialized())
		return 0;
	has_started = !strncmp(event, "cpython.run_", strlen("cpython.run_")) ||
		      (!strcmp(event, "exec") && !python.PyEval_GetFrame());
	if (has_started)
		code_run(start, PY_FILE_INPUT);
	return 0;
}

/* The hooks are installed beside this library's own directory. */
static bool directory_find(void)
{
	static const char suffix[] = "-python";
	char *slash = NULL;
	Dl_info info;

	if (dladdr(directory, &info) && realpath(info.dli_fname, directory))
		slash = strrchr(directory, '/');
	if (!slash || slash + sizeof(suffix) > directory + sizeof(directory))
		return false;
	memcpy(slash, suffix, sizeof(suffix));
	return true;
}

#define FIND(type, name, ...) (python.name = lookup_symbol(#name, true).address) &&

__attribute__((constructor)) static void python_find(void)
{
	int saved_errno = errno;

	awaits_python = PYTHON_FUNCTIONS(FIND) directory_find();
	errno = saved_errno;
}

/* An audit hook slows every audited call a little, so a Python that needs none gets none. */
static void python_watch(void)
{
	int saved_errno = errno, state = python.PyGILState_Ensure();

	if (!code_run(will_start, PY_EVAL_INPUT))
		python.PySys_AddAuditHook(audit, NULL);
	python.PyErr_Clear();
	python.PyGILState_Release(state);
	errno = saved_errno;
}

LIBC_HOOK(int, isatty, int fd)
{
	if (__atomic_load_n(&awaits_python, __ATOMIC_RELAXED) &&
	    python.PyGILState_GetThisThreadState() &&
	    __atomic_exchange_n(&awaits_python, false, __ATOMIC_RELAXED) &&
	    !python.Py_IsInitialized())
		python_watch();
	return NEXT(isatty)(fd);
}
