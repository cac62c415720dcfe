// SPDX-License-Identifier: MIT
#include "model/wait.h"

const char *const wait_words[WAIT_REASON_COUNT] = {
	[WAIT_UNKNOWN] = "the kernel",
	[WAIT_CONDITION] = "a condition",
	[WAIT_LOCK] = "a lock",
	[WAIT_SEMAPHORE] = "a semaphore",
	[WAIT_GIL] = "Python's GIL",
	[WAIT_POOL] = "a buffer pool",
	[WAIT_PREROLL] = "preroll",
	[WAIT_CLOCK] = "the clock",
	[WAIT_SLEEP] = "a sleep to end",
	[WAIT_PIPE] = "a pipe",
	[WAIT_SOCKET] = "a socket",
	[WAIT_FILE] = "a file",
	[WAIT_DEVICE] = "a device",
	[WAIT_POLL] = "a descriptor",
	[WAIT_EXIT] = "a thread or a process to end",
};
