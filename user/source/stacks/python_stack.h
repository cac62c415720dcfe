/* SPDX-License-Identifier: MIT */
/*
 * A thread's Python functions, read from its interpreter's memory while that runs on. Whatever is
 * read may be changing, or be anything at all, so each step is checked and bounded.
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
	bool is_entry; /* native code has called it, and not the Python function before it */
};

/* One allocation, with its strings. */
struct python_stack {
	bool waits_for_gil;
	struct function_name holder; /* the function that has the GIL then; or one without a name */
	/* If that is a library's, its nearest caller in the program's own code; or likewise. */
	struct function_name holder_caller;
	size_t count;
	struct python_frame frames[]; /* the innermost first */
};

/* All zeroes but @runtime is a new one. */
struct python_reader {
	struct python_runtime runtime;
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
