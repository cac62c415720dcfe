/* SPDX-License-Identifier: MIT */
/*
 * Sampling threads while they wait. A "look" polls each thread's files in /proc, and does nothing
 * to the thread. For one that sleeps they give the stack pointer and the program counter, and its
 * stack does not change while it is read.
 */
#ifndef SOURCE_STACKS_THREAD_WATCH_H
#define SOURCE_STACKS_THREAD_WATCH_H

#include "source/stacks/capture.h"
#include "source/stacks/python_stack.h"
#include "source/stacks/turns.h"

/* The threads of one process. To initialize, set @pid and zero the rest. */
struct thread_watch {
	pid_t pid;
	bool is_unsampled; /* a thread that runs always gets a capture, with its Python functions */
	size_t stack_size; /* as in struct collected_process */
	struct table threads;
	int64_t list_at;
	struct turns turns;
	pid_t indexed[TURNS_MAX_THREADS]; /* the thread at each index of @turns, or zero */
	struct python_reader python;
};

/* One look at some of a process's threads. */
struct look {
	int64_t weight; /* the ns that each capture stands for */
	bool notes_runnable; /* a thread that does not wait gets a capture too */
	const struct table *frameless; /* by id, the threads that have had no frame of their own */
	bool is_of_frameless; /* the look is at those threads, and otherwise at all the others */
};

/*
 * A look at the frameless threads must come straight after one at the others. Gives false if there
 * was little to see, because each thread was running or had been waiting for a long time.
 */
bool thread_watch_look(struct thread_watch *watch, const struct look *look,
		       struct captures *captures);

/*
 * Add the Python functions, and the rest of a deep stack, to a sample of a running thread. Both are
 * read from the process now, so the sample should be only a moment old. It is in @captures.
 */
void thread_watch_complete(struct thread_watch *watch, struct capture *capture,
			   struct captures *captures);

void thread_watch_set_python(struct thread_watch *watch, struct python_runtime runtime);
void thread_watch_set_stack_size(struct thread_watch *watch, size_t size);

void thread_watch_release(struct thread_watch *watch);

#endif
