/* SPDX-License-Identifier: MIT */
/* How many packets the UDP sockets of another process have discarded, for want of room. */
#ifndef SOURCE_BPF_SOCKETS_H
#define SOURCE_BPF_SOCKETS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"

/* To start, set @pid and zero the rest. */
struct sockets {
	pid_t pid;
	/* The drops of each socket in its network namespace that has any, by inode. */
	struct table counts;
	uint32_t drops; /* the total, including sockets that have since been closed */
};

/* Gives whether @sockets->drops has changed. */
bool sockets_update(struct sockets *sockets);
void sockets_release(struct sockets *sockets);

#endif
