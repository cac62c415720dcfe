/* SPDX-License-Identifier: MIT */
/*
 * The part of CPython's stable ABI that the extension uses. It is declared here so that one build
 * serves every version from 3.8, and needs no Python headers for its target. A test checks the
 * constants and the declarations against the real Python.h.
 */
#ifndef HOOKS_PYTHON_ABI_H
#define HOOKS_PYTHON_ABI_H

#include <stddef.h>
#include <sys/types.h>

typedef ssize_t Py_ssize_t;
typedef struct python_type PyTypeObject;

typedef struct {
	Py_ssize_t ob_refcnt;
	PyTypeObject *ob_type;
} PyObject;

/* The start of a type object, which is outside the stable ABI but has not changed since 3.8. */
struct type_start {
	void *words_before[7];
	Py_ssize_t vectorcall_offset;
	void *words_after[13];
	unsigned long flags;
};

typedef PyObject *(*PyCFunction)(PyObject *, PyObject *);

typedef struct {
	const char *ml_name;
	PyCFunction ml_meth;
	int ml_flags;
	const char *ml_doc;
} PyMethodDef;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
typedef struct {
	const char *name;
	int type;
	Py_ssize_t offset;
	int flags;
	const char *doc;
} PyMemberDef;

typedef struct {
	int slot;
	void *pfunc;
} PyType_Slot;

typedef struct {
	const char *name;
	int basicsize, itemsize;
	unsigned int flags;
	PyType_Slot *slots;
} PyType_Spec;

typedef struct {
	struct {
		PyObject ob_base;
		void *m_init;
		Py_ssize_t m_index;
		PyObject *m_copy;
	} m_base;
	const char *m_name, *m_doc;
	Py_ssize_t m_size;
	PyMethodDef *m_methods;
	void *m_slots, *m_traverse, *m_clear, *m_free;
} PyModuleDef;

#define Py_None (&_Py_NoneStruct)
#define PYTHON_ABI_VERSION 3

#define METH_VARARGS 0x0001
#define METH_NOARGS 0x0004
#define METH_O 0x0008
#define METH_FASTCALL 0x0080

#define T_OBJECT_EX 16
#define T_PYSSIZET 19
#define READONLY 1

#define Py_TPFLAGS_IMMUTABLETYPE (1UL << 8)
#define Py_TPFLAGS_HEAPTYPE (1UL << 9)
#define Py_TPFLAGS_HAVE_VECTORCALL (1UL << 11)
#define Py_TPFLAGS_HAVE_GC (1UL << 14)
#define Py_TPFLAGS_HAVE_VERSION_TAG (1UL << 18)

#define Py_tp_call 50
#define Py_tp_dealloc 52
#define Py_tp_descr_get 54
#define Py_tp_doc 56
#define Py_tp_getattro 58
#define Py_tp_methods 64
#define Py_tp_new 65
#define Py_tp_repr 66
#define Py_tp_setattro 69
#define Py_tp_traverse 71
#define Py_tp_members 72

#pragma GCC visibility push(default)

extern PyObject _Py_NoneStruct;
extern PyObject *PyExc_Exception, *PyExc_RecursionError, *PyExc_TypeError;
extern PyTypeObject PyTuple_Type, PyType_Type, PyUnicode_Type;

int Py_GetRecursionLimit(void);
void Py_SetRecursionLimit(int limit);
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
PyObject *Py_BuildValue(const char *format, ...);
int PyArg_ParseTuple(PyObject *args, const char *format, ...);
int PyArg_ParseTupleAndKeywords(PyObject *args, PyObject *keywords, const char *format,
				char **names, ...);

PyObject *PyBool_FromLong(long value);
unsigned long long PyLong_AsUnsignedLongLongMask(PyObject *number);
char *PyBytes_AsString(PyObject *bytes);
PyObject *PyUnicode_AsEncodedString(PyObject *text, const char *encoding, const char *errors);
int PyUnicode_CompareWithASCIIString(PyObject *text, const char *other);
PyObject *PyUnicode_FromFormat(const char *format, ...);
PyObject *PyDict_Copy(PyObject *dict);
PyObject *PyDict_GetItemString(PyObject *dict, const char *key);
PyObject *PyDict_New(void);
Py_ssize_t PyDict_Size(PyObject *dict);
int PyList_Append(PyObject *list, PyObject *item);
PyObject *PyList_AsTuple(PyObject *list);
PyObject *PyList_GetItem(PyObject *list, Py_ssize_t index);
PyObject *PyList_New(Py_ssize_t size);
Py_ssize_t PyList_Size(PyObject *list);
PyObject *PySequence_List(PyObject *sequence);
int PyTuple_SetItem(PyObject *tuple, Py_ssize_t index, PyObject *item);

int PyErr_CheckSignals(void);
void PyErr_Clear(void);
int PyErr_ExceptionMatches(PyObject *type);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
PyObject *PyErr_Format(PyObject *type, const char *format, ...);
PyObject *PyErr_Occurred(void);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);

PyObject *PyObject_Call(PyObject *callable, PyObject *args, PyObject *keywords);
PyObject *PyObject_CallFunction(PyObject *callable, const char *format, ...);
PyObject *PyObject_CallFunctionObjArgs(PyObject *callable, ...);
PyObject *PyObject_CallMethod(PyObject *object, const char *name, const char *format, ...);
PyObject *PyObject_GenericGetAttr(PyObject *object, PyObject *name);
PyObject *PyObject_GetAttr(PyObject *object, PyObject *name);
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
int PyObject_HasAttrString(PyObject *object, const char *name);
int PyObject_SetAttr(PyObject *object, PyObject *name, PyObject *value);
int PyObject_SetAttrString(PyObject *object, const char *name, PyObject *value);
PyObject *PyObject_Repr(PyObject *object);
void PyObject_ClearWeakRefs(PyObject *object);
void PyObject_Free(void *object);
void PyObject_GC_Del(void *object);
void PyObject_GC_UnTrack(void *object);

PyObject *PyCFunction_NewEx(PyMethodDef *method, PyObject *self, PyObject *module);
PyObject *PyImport_GetModuleDict(void);
PyObject *PyImport_ImportModule(const char *name);
PyObject *PyModule_Create2(PyModuleDef *definition, int version);
int PyModule_AddIntConstant(PyObject *module, const char *name, long value);
PyObject *PyType_FromSpec(PyType_Spec *spec);
PyObject *PyType_GenericAlloc(PyTypeObject *type, Py_ssize_t items);
unsigned long PyType_GetFlags(PyTypeObject *type);

/* These are outside the stable ABI, but every version since 3.8 has them in this form. */
PyObject *PyContextVar_New(const char *name, PyObject *fallback);
int PyContextVar_Get(PyObject *variable, PyObject *fallback, PyObject **value);
PyObject *PyContextVar_Set(PyObject *variable, PyObject *value);
PyObject *PyVectorcall_Call(PyObject *callable, PyObject *args, PyObject *keywords);
PyObject *PyMethod_New(PyObject *function, PyObject *self);
int PySys_AddAuditHook(int (*hook)(const char *event, PyObject *args, void *context),
		       void *context);

#pragma GCC visibility pop

#endif
