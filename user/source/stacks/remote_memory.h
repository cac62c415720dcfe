/* SPDX-License-Identifier: MIT */
/*
 * Reading a traced process's memory. Unlike base/proc_memory.h this may never return, so it is only
 * for the sampling thread, which nothing waits for.
 */
#ifndef SOURCE_STACKS_REMOTE_MEMORY_H
#define SOURCE_STACKS_REMOTE_MEMORY_H

#include <stdint.h>
#include <sys/uio.h>

/* Up to @size bytes, ending early at a page that is missing. Gives how many. */
static inline size_t remote_memory_read(pid_t thread, uintptr_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t length = address ? process_vm_readv(thread, &local, 1, &remote, 1, 0) : 0;

	return length < 0 ? 0 : length;
}

/* Zero if it cannot be read. */
static inline uintptr_t remote_memory_word(pid_t thread, uintptr_t address)
{
	uintptr_t word;

	return remote_memory_read(thread, address, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

#endif
