/* SPDX-License-Identifier: MIT */
/* Starts the threads that do our own background work. */
#ifndef BASE_HELPER_THREAD_H
#define BASE_HELPER_THREAD_H

#include <pthread.h>

/*
 * Start a thread with every signal blocked, so that signals stay with the program's own threads,
 * and SIGPIPE and SIGXFSZ become errors of write(). Gives 0 or a negative errno.
 */
int helper_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
