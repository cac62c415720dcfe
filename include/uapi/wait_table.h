/* SPDX-License-Identifier: MIT */
/*
 * The wait table: the sealed memfd in which the preloaded library tells a recorder of a process's
 * waits. It is separate from the regions that hold frames' events, so that a flood of waits cannot
 * crowd those out. Its layout is the same on 32 and 64 bits. The recorder finds it among the
 * process's descriptors.
 *
 *	word		written by			release pairs with
 *	lease		the recorder; a thread, to zero	nothing: it guards no data
 *	head		threads, by fetch_add		nothing: it only hands out numbers
 *	record.number	the thread with that number	the recorder, before and after its copy
 *	slot.since	the threads that share the slot	the recorder, before and after its copy
 *	users[]		threads				nothing: each word stands alone
 *
 * No thread ever waits for another, or for the recorder. The ring overwrites its oldest records,
 * and the recorder counts those that it missed by their numbers.
 */
#ifndef UAPI_WAIT_TABLE_H
#define UAPI_WAIT_TABLE_H

#include <stdint.h>
#include <sys/stat.h>

#include "uapi/wait_reason.h"

#define WAIT_TABLE_NAME "stagetrace-waits"
#define WAIT_TABLE_MAGIC 0x31575453U

/* A process makes its table along with its first region, or at load if this is set. */
#define WAIT_TABLE_VARIABLE "STAGETRACE_WAITS"

#define WAIT_RECORDS 16384
#define WAIT_SLOTS 2048
#define WAIT_DESCRIPTORS 2048

/* The hooks turn themselves off this long after their recorder was last heard of. */
#define WAIT_LEASE_SECONDS 10

/* What the word of a contended lock holds in glibc, GLib, Rust and most others that use a futex. */
#define FUTEX_CONTENDED 2

/* The same numbers as enum event_flag. */
enum wait_flag {
	WAIT_TIMED_OUT = 1 << 4,
	WAIT_OUTPUT = 1 << 5,
	WAIT_AGAIN = 1 << 6,
};

/*
 * A wait that is over. Times are ns of CLOCK_MONOTONIC, and ids those of the process's namespace.
 */
struct wait_record {
	uint32_t number; /* its place in the count of @head, plus one; zero while it is written */
	uint32_t thread;
	int64_t end;
	int64_t length;
	uint32_t spread; /* unless zero, it stands for several short waits within so many ns */
	uint32_t waker;
	uint32_t peer; /* with no waker: the inode of the pipe, or of a socket pair's other end */
	uint8_t reason;
	uint8_t flags;
	uint16_t padding;
};

/*
 * The wait that a thread is in, at the index of its id modulo WAIT_SLOTS. Another thread may take
 * the slot over, and a thread that never came back from its hook leaves it set. So the recorder
 * trusts a slot only if the kernel shows that its thread is not running.
 */
struct wait_slot {
	int64_t since; /* zero if there is none */
	uint32_t thread;
	uint32_t holder; /* of a lock */
	int32_t fd; /* unless negative, the type of this descriptor decides the reason */
	uint8_t reason;
	uint8_t flags;
	uint8_t scope; /* see wait_reason_within() */
	uint8_t padding0;
	uint32_t object; /* the low half of a futex's or a condition's address, or else zero */
	uint8_t padding1[36];
};

struct wait_table {
	uint32_t magic;
	uint32_t pid;
	uint32_t lease; /* the second of CLOCK_MONOTONIC until which to record, or zero */
	uint32_t padding0[13];
	uint32_t head; /* how many records were ever begun */
	uint32_t padding1[15];
	struct wait_slot slots[WAIT_SLOTS];
	uint32_t users[WAIT_DESCRIPTORS]; /* the thread that last read or wrote each descriptor */
	struct wait_record records[WAIT_RECORDS];
};

_Static_assert(sizeof(struct wait_record) == 40 && sizeof(struct wait_slot) == 64 &&
		       sizeof(struct wait_table) == 794752,
	       "wait table layout");

static inline enum wait_reason wait_reason_of_file(mode_t mode)
{
	if (S_ISFIFO(mode))
		return WAIT_PIPE;
	if (S_ISSOCK(mode))
		return WAIT_SOCKET;
	if (S_ISCHR(mode))
		return WAIT_DEVICE;
	return mode & S_IFMT ? WAIT_FILE : WAIT_POLL;
}

/*
 * The reason to report for a wait. @scope is WAIT_POOL inside a call that acquires a buffer from a
 * pool, and otherwise zero. There, a wait on a condition or a socket is really one for a free
 * buffer. But a wait for a device, a file or a lock keeps its reason: a camera's pool, for example,
 * waits for the camera.
 */
static inline enum wait_reason wait_reason_within(enum wait_reason scope, enum wait_reason reason)
{
	return !scope || reason == WAIT_DEVICE || reason == WAIT_FILE || reason == WAIT_LOCK ||
			       reason == WAIT_GIL ?
		       reason :
		       scope;
}

#endif
