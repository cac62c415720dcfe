// SPDX-License-Identifier: MIT
#include "source/bpf/mapping.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool mapping_parse(pid_t pid, char *line, const char *pattern, struct mapping *mapping)
{
	char *path = strchr(line, '/'), *deleted, modes[5];
	uint64_t start, end, offset;

	if (!path ||
	    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64, &start, &end, modes, &offset) !=
		    4 ||
	    modes[2] != 'x')
		return false;
	deleted = strstr(path, " (deleted)\n");
	*(deleted ?: strchrnul(path, '\n')) = '\0';
	if (fnmatch(pattern, strrchr(path, '/') + 1, 0))
		return false;

	mapping->bias = start - offset;
	/* The name may lead elsewhere by now, after an upgrade say, but this link cannot. */
	snprintf(mapping->path, sizeof(mapping->path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		 pid, start, end);
	return true;
}

int mapping_find(pid_t pid, const char *pattern, struct mapping *mapping)
{
	char path[64], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	while (!found && getline(&line, &size, maps) > 0)
		found = mapping_parse(pid, line, pattern, mapping);
	free(line);
	fclose(maps);
	return found ? 0 : -ENOENT;
}
