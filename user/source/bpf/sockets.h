/* SPDX-License-Identifier: MIT */
/* How many packets the UDP sockets of another process have discarded, for want of room. */
#ifndef SOURCE_BPF_SOCKETS_H
#define SOURCE_BPF_SOCKETS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"

/* All zeroes but for @pid is one that has not looked yet. */
struct sockets {
	pid_t pid;
	struct table counts; /* of each socket in its network namespace that has any, by inode */
	uint32_t drops; /* with those of sockets that have been closed since */
};

/* Gives whether @sockets->drops has changed. */
bool sockets_update(struct sockets *sockets);
void sockets_release(struct sockets *sockets);

#endif
