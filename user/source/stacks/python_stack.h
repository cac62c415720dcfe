/* SPDX-License-Identifier: MIT */
/*
 * A thread's Python functions, read from the interpreter's memory without stopping it. That memory
 * may be changing, or hold anything at all, so each step is checked and bounded.
 */
#ifndef SOURCE_STACKS_PYTHON_STACK_H
#define SOURCE_STACKS_PYTHON_STACK_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"
#include "model/stacks.h"
#include "source/stacks/python_layout.h"

#define PYTHON_MAX_FRAMES 128

/* A process's _PyRuntime. */
struct python_runtime {
	const struct python_layout *layout; /* NULL if the process has none that can be read */
	uintptr_t address, size;
};

struct python_frame {
	struct function_name function;
	bool is_entry; /* it was called by native code, and not by a Python function */
};

/* One allocation, with its strings. */
struct python_stack {
	int64_t time; /* at which it was read */
	bool waits_for_gil;
	struct function_name holder; /* the function that holds the GIL; no name if unknown */
	/* If the holder is in a library, its nearest caller in the program's own code. */
	struct function_name holder_caller;
	size_t count;
	struct python_frame frames[]; /* the innermost first */
};

/* To initialize, set @runtime and zero the rest. */
struct python_reader {
	struct python_runtime runtime;
	uintptr_t code_type; /* the address of PyCode_Type, once it is known */
	struct table codes; /* by address */
	struct table states; /* by thread, the address of its PyThreadState */
};

/* A thread as the kernel and as its process know it. */
struct python_thread {
	pid_t id;
	uint32_t own_id;
	bool is_main;
	uintptr_t sp;
	uintptr_t futex; /* that it waits on, or zero */
};

/* NULL if the thread is in no Python function, or that cannot be read. */
struct python_stack *python_stack_read(struct python_reader *reader,
				       const struct python_thread *thread);

void python_reader_release(struct python_reader *reader);

#endif
