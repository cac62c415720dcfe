// SPDX-License-Identifier: MIT
#include "source/elf/mapping.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc_memory.h"
#include "base/util.h"
#include "source/elf/symbols.h"
#include "source/process/threads.h"

struct search {
	const char *pattern; /* or NULL */
	uint64_t address;
	struct mapping *found;
};

static bool mapping_parse(char *line, bool with_vdso, struct mapping *mapping)
{
	char *path = strchr(line, '/'), *modes = strchrnul(line, ' '), *deleted;
	uint64_t offset;

	if (!path && with_vdso)
		path = strstr(line, "[vdso]");
	/* Most lines are not code, and sscanf() is slow, so the modes are checked first. */
	if (!path || strnlen(modes++, 5) < 5 || modes[2] != 'x' ||
	    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64, &mapping->start, &mapping->end,
		   &offset) != 3)
		return false;
	deleted = strstr(path, " (deleted)\n");
	*(deleted ?: strchrnul(path, '\n')) = '\0';
	mapping->is_shared = modes[3] == 's';
	mapping->is_deleted = deleted;
	mapping->bias = mapping->start - offset;
	snprintf(mapping->name, sizeof(mapping->name), "%s", path);
	return true;
}

static int mappings_visit(pid_t pid, bool with_vdso,
			  int (*visit)(void *context, const struct mapping *mapping), void *context)
{
	struct mapping mapping = { .pid = pid, .thread = thread_find_alive(pid) ?: pid };
	char *line = NULL;
	size_t size = 0;
	int result = 0;
	FILE *maps;

	maps = proc_memory_open(mapping.thread, "maps");
	if (!maps)
		return errno == ENOENT ? -ESRCH : -errno;
	while (!result && getline(&line, &size, maps) > 0)
		if (mapping_parse(line, with_vdso, &mapping))
			result = visit(context, &mapping);
	free(line);
	fclose(maps);
	return result;
}

int mapping_walk(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
		 void *context)
{
	return mappings_visit(pid, false, visit, context);
}

int mapping_walk_with_vdso(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
			   void *context)
{
	return mappings_visit(pid, true, visit, context);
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

struct file_search {
	struct stat status;
	char path[PATH_MAX];
	struct mapping *found;
};

static int file_search_visit(void *context, const struct mapping *mapping)
{
	struct file_search *search = context;
	const char *name = strrchr(mapping->name, '/');
	int file = strstr(search->path, name) ? mapping_open(mapping) : -1;
	struct stat status;
	bool same;

	if (file < 0)
		return 0;
	same = !fstat(file, &status) && status.st_dev == search->status.st_dev &&
	       status.st_ino == search->status.st_ino;
	close(file);
	*search->found = *mapping;
	return same;
}

/* Files are compared by inode. The name is checked first only to avoid opening them all. */
int mapping_of_file(pid_t pid, int file, struct mapping *mapping)
{
	struct file_search search = { .found = mapping };
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	if (fstat(file, &search.status) || readlink(link, search.path, sizeof(search.path) - 1) < 0)
		return -errno;
	return mapping_walk(pid, file_search_visit, &search) > 0 ? 0 : -ENOENT;
}

int mapping_open(const struct mapping *mapping)
{
	char path[PATH_MAX + 32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->thread,
		 mapping->start, mapping->end);
	fd = symbols_open_file(path);
	/* That link needs root, and is gone if the mapping has been split meanwhile. */
	if (mapping->is_deleted || (fd != -EPERM && fd != -EACCES && fd != -ENOENT))
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->thread, mapping->name);
	return symbols_open_file(path);
}

bool mapping_read_text(pid_t thread, uint64_t address, char *text, size_t size)
{
	return address && proc_memory_read(thread, address, text, size - 1) > 0;
}
