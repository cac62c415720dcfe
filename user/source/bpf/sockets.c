// SPDX-License-Identifier: MIT
#include "source/bpf/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/process/threads.h"

struct watched_socket {
	uint64_t owner, inode;
	int fd;
	uint32_t drops;
};

/* Fill @counts with the drops of each socket in the process's network namespace that has any. */
static void counts_read(struct table *counts, pid_t pid)
{
	static const char *const lists[] = { "udp", "udp6" };
	pid_t thread = thread_find_alive(pid) ?: pid;
	char path[64], line[256];

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		uintptr_t drops;
		uint64_t inode;
		FILE *list;

		snprintf(path, sizeof(path), "/proc/%d/net/%s", thread, lists[i]);
		list = fopen(path, "re");
		if (!list)
			continue;
		/* The table holds each count in place of a pointer. */
		while (fgets(line, sizeof(line), list))
			if (sscanf(line,
				   "%*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64
				   " %*s %*s %" SCNuPTR,
				   &inode, &drops) == 2 &&
			    drops)
				table_put(counts, inode, (void *)drops);
		fclose(list);
	}
}

/* Zero unless the descriptor is a socket. */
static uint64_t socket_inode(pid_t pid, int fd)
{
	char path[64], file[64] = "";
	uint64_t inode;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread_find_alive(pid), fd);
	if (readlink(path, file, sizeof(file) - 1) <= 0 ||
	    sscanf(file, "socket:[%" SCNu64, &inode) != 1)
		return 0;
	return inode;
}

void sockets_start(struct sockets *sockets)
{
	counts_read(&sockets->earlier, sockets->pid);
}

bool sockets_watch(struct sockets *sockets, uint64_t owner, int fd)
{
	uint64_t inode = socket_inode(sockets->pid, fd);
	size_t at = 0;

	while (at < sockets->count && sockets->list[at].owner != owner)
		at++;
	if (!inode || (at < sockets->count && sockets->list[at].inode == inode) ||
	    array_reserve(sockets->list, sockets->capacity, at + 1))
		return false;
	sockets->count += at == sockets->count;
	sockets->list[at] = (struct watched_socket){ owner, inode, fd, 0 };
	return true;
}

void sockets_update(struct sockets *sockets)
{
	struct table counts = { 0 };

	if (sockets->count)
		counts_read(&counts, sockets->pid);
	for (size_t i = sockets->count; i--;) {
		struct watched_socket *socket = &sockets->list[i];
		uintptr_t total = (uintptr_t)table_get(&counts, socket->inode);
		uint32_t drops = total - (uintptr_t)table_get(&sockets->earlier, socket->inode);

		if (total && drops != socket->drops) {
			socket->drops = drops;
			sockets->report(sockets->context, socket->owner, drops);
		} else if (!total && socket_inode(sockets->pid, socket->fd) != socket->inode) {
			*socket = sockets->list[--sockets->count];
		}
	}
	table_release(&counts);
}

void sockets_release(struct sockets *sockets)
{
	table_release(&sockets->earlier);
	free(sockets->list);
}
