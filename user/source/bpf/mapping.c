// SPDX-License-Identifier: MIT
#include "source/bpf/mapping.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc_memory.h"
#include "base/util.h"
#include "source/bpf/symbols.h"

struct search {
	const char *pattern; /* or NULL */
	uint64_t address;
	struct mapping *found;
};

static bool mapping_parse(char *line, struct mapping *mapping)
{
	char *path = strchr(line, '/'), *deleted, modes[5];
	uint64_t offset;

	if (!path ||
	    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64, &mapping->start, &mapping->end,
		   modes, &offset) != 4 ||
	    modes[2] != 'x')
		return false;
	deleted = strstr(path, " (deleted)\n");
	*(deleted ?: strchrnul(path, '\n')) = '\0';
	mapping->bias = mapping->start - offset;
	snprintf(mapping->name, sizeof(mapping->name), "%s", path);
	return true;
}

int mapping_walk(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
		 void *context)
{
	struct mapping mapping = { .pid = pid };
	char *line = NULL;
	size_t size = 0;
	int result = 0;
	FILE *maps;

	maps = proc_memory_open(pid, "maps");
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	while (!result && getline(&line, &size, maps) > 0)
		if (mapping_parse(line, &mapping))
			result = visit(context, &mapping);
	free(line);
	fclose(maps);
	return result;
}

bool mapping_name_fits(const char *path, const char *pattern)
{
	return !fnmatch(pattern, basename(path), 0);
}

static int search_visit(void *context, const struct mapping *mapping)
{
	struct search *search = context;

	if (search->pattern ? !mapping_name_fits(mapping->name, search->pattern) :
			      search->address < mapping->start || search->address >= mapping->end)
		return 0;
	*search->found = *mapping;
	return 1;
}

static int search_run(pid_t pid, struct search search)
{
	int result = mapping_walk(pid, search_visit, &search);

	return result > 0 ? 0 : result ?: -ENOENT;
}

int mapping_find(pid_t pid, const char *pattern, struct mapping *mapping)
{
	return search_run(pid, (struct search){ .pattern = pattern, .found = mapping });
}

int mapping_at(pid_t pid, uint64_t address, struct mapping *mapping)
{
	return search_run(pid, (struct search){ .address = address, .found = mapping });
}

int mapping_open(const struct mapping *mapping)
{
	char path[PATH_MAX + 32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		 mapping->start, mapping->end);
	fd = symbols_open_file(path);
	/* That link takes root, and is gone if the mapping has been split meanwhile. */
	if (fd != -EPERM && fd != -ENOENT)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->pid, mapping->name);
	return symbols_open_file(path);
}

bool mapping_read_text(pid_t pid, uint64_t address, char *text, size_t size)
{
	return address && proc_memory_read(pid, address, text, size - 1) > 0;
}
