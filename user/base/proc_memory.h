/* SPDX-License-Identifier: MIT */
/*
 * Reads that go through another process's address space. They wait for its mmap lock and for its
 * pages, so with a file server that has hung they would never return, and no signal but SIGKILL
 * interrupts them. Here they fail with -ETIMEDOUT instead, and from then on at once, until the
 * process has recovered.
 */
#ifndef BASE_PROC_MEMORY_H
#define BASE_PROC_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* A copy of /proc/@pid/@name, such as maps, cmdline or environ. NULL and errno on failure. */
FILE *proc_memory_open(pid_t pid, const char *name);

/*
 * Up to @size bytes at @address, ending early at a page that is missing. Gives how many, or fails.
 */
ssize_t proc_memory_read(pid_t pid, uint64_t address, void *to, size_t size);

/*
 * The same in the calling thread, which is far cheaper but may never return. It is only for a
 * thread that nothing waits for. After a failure it gives zero and sets errno.
 */
size_t proc_memory_read_directly(pid_t pid, uintptr_t address, void *to, size_t size);

#endif
