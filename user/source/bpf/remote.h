/* SPDX-License-Identifier: MIT */
/* Many small reads of another process's memory. Each page is copied once, when it is first used. */
#ifndef SOURCE_BPF_REMOTE_H
#define SOURCE_BPF_REMOTE_H

#include <sys/types.h>

#include "base/table.h"

/* To start, set @thread to any live thread of the process, and zero the rest. */
struct remote {
	pid_t thread;
	struct table pages;
};

/* Gives how many bytes could be read. The rest of @to is zeroed. */
size_t remote_read(struct remote *remote, uint64_t address, void *to, size_t size);

void remote_release(struct remote *remote);

#endif
