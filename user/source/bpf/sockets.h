/* SPDX-License-Identifier: MIT */
/* How many packets the UDP sockets of another process have discarded, for want of room. */
#ifndef SOURCE_BPF_SOCKETS_H
#define SOURCE_BPF_SOCKETS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"

/* To start, set the first three members, zero the rest, and call sockets_start(). */
struct sockets {
	pid_t pid;
	/* The socket that @owner reads has discarded @drops since sockets_start(). */
	void (*report)(void *context, uint64_t owner, uint32_t drops);
	void *context;

	struct table earlier; /* the drops at the start, of each socket that had any, by inode */
	struct watched_socket *list;
	size_t count, capacity;
};

void sockets_start(struct sockets *sockets);

/* @owner reads the process's descriptor @fd. Gives true if that is a socket that is new to it. */
bool sockets_watch(struct sockets *sockets, uint64_t owner, int fd);

/* Report each watched socket whose drops have changed, and forget those that have been closed. */
void sockets_update(struct sockets *sockets);

void sockets_release(struct sockets *sockets);

#endif
