/* SPDX-License-Identifier: MIT */
/* The meaning of a row of uapi/runtime_table.h, and the state of one call of a row's function. */
#ifndef HOOKS_PRELOAD_RUNTIMES_ENTRY_POINT_H
#define HOOKS_PRELOAD_RUNTIMES_ENTRY_POINT_H

#include <stddef.h>

#include "hooks/preload/runtimes/trampoline.h"
#include "uapi/runtime_api.h"
#include "uapi/runtime_table.h"

#pragma GCC visibility push(hidden)

#define RUNTIME_ID(id, ...) RUNTIME_##id,
enum runtime_id {
	RUNTIMES(RUNTIME_ID) RUNTIME_COUNT
};

/* ENTRY_POINTS() come first in entry_points[], and SLOT_ENTRY_POINTS() after them. */
#define ROW_MARK(...) 0,
#define SYMBOL_COUNT sizeof((char[]){ ENTRY_POINTS(ROW_MARK) })
#define ENTRY_POINT_COUNT (SYMBOL_COUNT + sizeof((char[]){ SLOT_ENTRY_POINTS(ROW_MARK) }))
#define FIRST_IMPORT_STUB (SPARE_STUBS + SYMBOL_COUNT)

struct runtime {
	const char *name;
	/*
	 * The version of the library that has @function, as 100 times the major number plus the
	 * minor one. Zero if it does not say, which counts as known.
	 */
	int (*version)(void *function);
	int oldest, newest;
	bool has_symbol_versions; /* so a caller gets the copy that it was linked with */
};

/* Where a value is found. The argument @index may be RESULT. */
struct operand {
	enum {
		OPERAND_NONE,
		OPERAND_WORD,
		OPERAND_INT,
		OPERAND_FIELD,
		OPERAND_INT_AT,
		OPERAND_MAT,
		OPERAND_ARRAY,
		OPERAND_LAST_REQUEST,
	} kind : 8;
	uint8_t index, word;
};

/* clang-format off */
#define RESULT UINT8_MAX /* what is returned, or the address of an object that is */
#define NONE { OPERAND_NONE }
#define ARG(index) { OPERAND_WORD, index }
#define INT(index) { OPERAND_INT, index } /* of 32 bits */
#define FIELD(index, word) { OPERAND_FIELD, index, word } /* of what the argument points to */
#define INT_AT(index) { OPERAND_INT_AT, index }
#define STRING(index) FIELD(index, 0) /* the characters of a std::string, in either ABI */
#define MAT(index) { OPERAND_MAT, index } /* the memory of a cv::Mat */
#define ARRAY(index) { OPERAND_ARRAY, index } /* the same, behind a cv::_InputArray */
#define LAST_REQUEST { OPERAND_LAST_REQUEST } /* that this thread has submitted */
/* clang-format on */

/* How a result says that the call has done its work. */
enum success {
	ALWAYS,
	NEVER,
	IF_ZERO,
	IF_TRUE,
	IF_NULL,
	IF_NOT_NULL,
	IF_FILLED
};

enum slot_table {
	SLOTS_NONE,
	SLOTS_ONNX_BASE,
	SLOTS_ONNX_API,
	/* From here on, the virtual functions of word 1 of the result. */
	SLOTS_TENSORRT_RUNTIME,
	SLOTS_TENSORRT_ENGINE,
	SLOTS_TENSORRT_CONTEXT,
};

struct native_call;

struct entry_point {
	const char *symbol;
	uint8_t runtime;
	uint8_t role;
	uint8_t success;
	/* Its arguments take this many words on any architecture. Zero stands for up to four. */
	uint8_t words;
	bool returns_object; /* in memory that the caller provides */
	struct operand object, request; /* as in struct runtime_call */
	struct operand name; /* of the model that it loads, or the source that it opens */
	/* The object that the call makes. It gets @name, or else is the same model as @object. */
	struct operand made;
	struct operand released;
	struct operand reads, fills; /* memory that may hold a frame */
	uint8_t leads_to; /* the enum slot_table to hook in the call's result */
	uint8_t table;
	uint16_t slot, since, until;
	/* For what the other members cannot say. They may change the call and its outcome. */
	void (*before)(struct native_call *call);
	void (*after)(struct native_call *call);
};

/* One call of an entry point. It lives in the trampoline's stack frame. */
struct native_call {
	const struct entry_point *entry;
	struct trampoline_frame *frame;
	void *function; /* NULL if it is not reported */
	const void *caller;
	int version;
	bool nested; /* in another call that has a role */
	bool has_frame; /* the memory that the row's @reads names holds a frame */
	/*
	 * On return, report the request as done, even if this wait began before it was submitted.
	 */
	bool completes;
	enum runtime_outcome outcome; /* once it has returned */
	struct runtime_call report;
	void *own; /* for @before and @after */
};

extern const struct runtime runtimes[RUNTIME_COUNT];
extern const struct entry_point entry_points[ENTRY_POINT_COUNT];

/*
 * Where an argument is stored, so that it can be changed before the call. An argument that is
 * passed on the stack is valid only until the call is made.
 */
uintptr_t *native_argument(const struct native_call *call, unsigned int index);

/* Zero for OPERAND_NONE, and where a pointer is NULL. */
uintptr_t native_value(const struct native_call *call, struct operand operand);

#define NATIVE_VALUE(call, ...) native_value(call, (struct operand)__VA_ARGS__)

/* Turn a runtime's pointer or number into the key of an object. It is never zero. */
uintptr_t native_object(const struct native_call *call, uintptr_t value);

#pragma GCC visibility pop

#endif
