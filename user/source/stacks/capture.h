/* SPDX-License-Identifier: MIT */
/*
 * A capture is a thread at one moment, before it is unwound: its registers and the top of its
 * stack. It exists only in the recorder's memory, and only until the recorder's next pass.
 */
#ifndef SOURCE_STACKS_CAPTURE_H
#define SOURCE_STACKS_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/list.h"
#include "uapi/stack_table.h"

enum capture_kind {
	CAPTURE_RUNNING,
	CAPTURE_WAITING,
	/* The rest have no registers and no stack. */
	CAPTURE_STILL_WAITING, /* in the same wait as at its last CAPTURE_WAITING */
	CAPTURE_RUNNABLE, /* /proc showed it running, or waiting for a CPU */
	CAPTURE_LOST, /* samples that did not fit in the ring. It has no thread. */
	CAPTURE_NEW_THREAD, /* it has started the thread @child */
	CAPTURE_TURN, /* it waits while @child runs for it: see turns.h */
};

struct registers {
	uintptr_t values[STACK_REGISTER_COUNT];
	unsigned int known; /* a bit for each */
};

#define REGISTER_BIT(name) (1U << (name))

struct capture {
	struct list_link link;
	enum capture_kind kind;
	pid_t pid, thread, child;
	int64_t time;
	int64_t weight; /* the ns that it stands for */
	int64_t ran; /* of a runnable thread: its CPU time since the previous look */
	uint8_t reason; /* enum wait_reason */
	struct python_stack *python; /* or NULL. It is one allocation, which the capture owns. */
	struct registers registers;
	bool is_partial; /* the stack may go on past what was copied */
	unsigned char *rest; /* what follows @stack, or NULL. The capture owns it. */
	size_t size, rest_size;
	unsigned char stack[]; /* from the stack pointer up */
};

/* All zeroes is an empty queue. */
struct captures {
	struct list list;
	size_t bytes;
};

/*
 * Append a copy of @head, with @size bytes of @stack. If the queue is nearly full the stack is left
 * out, so that the time still counts. NULL if it is quite full, or without memory.
 */
struct capture *captures_add(struct captures *captures, const struct capture *head,
			     const void *stack, size_t size);

/*
 * If the stack of @capture is partial, read more of it from the process, up to @size bytes in all.
 * This may block: see proc_memory_read_directly().
 */
void captures_read_rest(struct captures *captures, struct capture *capture, size_t size);

/* Move all of @from to the end of @to. */
void captures_join(struct captures *to, struct captures *from);

void captures_release(struct captures *captures);

#endif
