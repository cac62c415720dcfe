/* SPDX-License-Identifier: MIT */
/*
 * Finds a living thread of a process. A process can outlive its main thread. The kernel then shows
 * no memory and no files under the process's id, and only under those of its other threads.
 */
#ifndef SOURCE_PROCESS_THREADS_H
#define SOURCE_PROCESS_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

bool thread_is_alive(pid_t pid, pid_t thread);

/* The main thread, or else the oldest that is left, or zero. */
pid_t thread_find_alive(pid_t pid);

#endif
