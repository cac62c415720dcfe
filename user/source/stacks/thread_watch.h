/* SPDX-License-Identifier: MIT */
/*
 * Sampling threads while they wait. Nothing is done to them: /proc gives the stack pointer and the
 * program counter of a sleeping thread, and its stack stands still to be read.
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
	struct table threads;
	int64_t list_at;
	struct turns turns;
	pid_t placed[TURNS_MAX_THREADS]; /* the thread at each of its places, or zero */
	struct python_reader python;
};

/*
 * Look at each thread, for a sample that stands for @weight ns. With @notes_runnable, one that does
 * not wait gets a capture too. Gives false if there was little to see: each ran, or had waited for
 * long.
 */
bool thread_watch_look(struct thread_watch *watch, int64_t weight, bool notes_runnable,
		       struct captures *captures);

/* Add the Python functions to a capture of a running thread, which should be only a moment old. */
void thread_watch_add_python(struct thread_watch *watch, struct capture *capture);

void thread_watch_set_python(struct thread_watch *watch, struct python_runtime runtime);

void thread_watch_release(struct thread_watch *watch);

#endif
