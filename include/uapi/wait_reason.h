/* SPDX-License-Identifier: MIT */
#ifndef UAPI_WAIT_REASON_H
#define UAPI_WAIT_REASON_H

/* What a thread waited for. The numbers are part of the dump format. */
enum wait_reason {
	WAIT_UNKNOWN = 0, /* only the scheduler saw it */
	WAIT_CONDITION = 1, /* also a queue, a future, or any other futex */
	WAIT_LOCK = 2,
	WAIT_SEMAPHORE = 3,
	WAIT_GIL = 4, /* Python's global lock */
	WAIT_POOL = 5, /* a free buffer */
	WAIT_PREROLL = 6, /* a sink waits for its pipeline to play */
	WAIT_CLOCK = 7, /* a pipeline's clock */
	WAIT_SLEEP = 8,
	WAIT_PIPE = 9,
	WAIT_SOCKET = 10,
	WAIT_FILE = 11,
	WAIT_DEVICE = 12,
	WAIT_POLL = 13, /* any of a set of descriptors, an eventfd or a timerfd */
	WAIT_EXIT = 14, /* the end of a thread or a process */
	WAIT_REASON_COUNT,
};

#endif
