// SPDX-License-Identifier: MIT
#include "source/bpf/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"

/* The tables hold each count in place of a pointer. */
struct look {
	struct sockets *sockets;
	struct table counts, increases;
};

static void look_at_list(struct look *look, const char *name)
{
	char path[64], line[256];
	FILE *list;

	snprintf(path, sizeof(path), "/proc/%d/net/%s", look->sockets->pid, name);
	list = fopen(path, "re");
	if (!list)
		return;
	while (fgets(line, sizeof(line), list)) {
		uintptr_t drops, before;
		uint64_t inode;

		if (sscanf(line,
			   "%*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %*s %*s %" SCNuPTR,
			   &inode, &drops) != 2 ||
		    !drops)
			continue;
		before = (uintptr_t)table_get(&look->sockets->counts, inode);
		table_put(&look->counts, inode, (void *)drops);
		if (drops > before)
			table_put(&look->increases, inode, (void *)(drops - before));
	}
	fclose(list);
}

static void look_at_descriptor(void *context, pid_t descriptor)
{
	static const char prefix[] = "socket:[";
	struct look *look = context;
	char path[64], file[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", look->sockets->pid, descriptor);
	if (readlink(path, file, sizeof(file) - 1) > 0 && !strncmp(file, prefix, strlen(prefix)))
		look->sockets->drops += (uintptr_t)table_remove(
			&look->increases, strtoull(file + strlen(prefix), NULL, 10));
}

/*
 * /proc/PID/net/udp does not say which process owns a socket. The process's descriptors are only
 * searched when some socket's drops have increased.
 */
bool sockets_update(struct sockets *sockets)
{
	struct look look = { .sockets = sockets };
	uint32_t before = sockets->drops;
	char path[32];

	look_at_list(&look, "udp");
	look_at_list(&look, "udp6");
	snprintf(path, sizeof(path), "/proc/%d/fd", sockets->pid);
	if (look.increases.count)
		proc_list(path, look_at_descriptor, &look);
	table_release(&look.increases);
	table_release(&sockets->counts);
	sockets->counts = look.counts;
	return sockets->drops != before;
}

void sockets_release(struct sockets *sockets)
{
	table_release(&sockets->counts);
}
