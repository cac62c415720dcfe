/* SPDX-License-Identifier: MIT */
/* The socket through which launched and forked processes hand over their regions. */
#ifndef SOURCE_MEMORY_LISTENER_H
#define SOURCE_MEMORY_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

#include "sdk/layout.h"

/*
 * The most connections that have not sent their greeting yet. Any user can connect, so the oldest
 * is closed to make room.
 */
#define LISTENER_MAX_PENDING 64

struct listener {
	int fd;
	uint64_t token;
	int backlog;
	bool overflowed; /* the latest read found the queue full, which turns programs away */
	int failure; /* why the latest read had to leave programs in the queue, or 0 */
	int pending[LISTENER_MAX_PENDING];
	size_t pending_count;
};

/*
 * @fd is a descriptor that the handler may use but not keep, or the negative errno that the program
 * reported.
 */
typedef int listener_handler(void *context, pid_t pid, int fd);

/* Fills in the address, token and user of @contact. */
int listener_open(struct listener *listener, struct contact *contact);

/* Pass on every greeting that has arrived. Stops at a failure of @handler. */
int listener_read(struct listener *listener, listener_handler *handler, void *context);

/* Refuse connections from now on. Those that are queued can still be read. */
void listener_shut(struct listener *listener);
void listener_close(struct listener *listener);

#endif
