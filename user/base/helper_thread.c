// SPDX-License-Identifier: MIT
#include "base/helper_thread.h"

#include <signal.h>

/* The default is 8 MiB with glibc, which is scarce on 32 bits, and only 128 KiB with musl. */
#define STACK_SIZE (1 << 20)

int helper_thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(thread, &attributes, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return -code;
}
