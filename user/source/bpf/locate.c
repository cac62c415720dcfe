// SPDX-License-Identifier: MIT
#include "source/bpf/locate.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/program.h"
#include "base/util.h"
#include "source/elf/symbols.h"

#define ORIGIN "$ORIGIN"
#define CACHE "/etc/ld.so.cache"
#define DEFAULT_DIRECTORIES "/lib64:/usr/lib64:/lib:/usr/lib"

bool locate_fits(const char *name, const char *path)
{
	const char *rest = basename(path);

	if (strchr(name, '/'))
		return !strcmp(name, path);
	if (strncmp(rest, name, strlen(name)) != 0)
		return false;
	rest += strlen(name);
	if (!strstr(name, ".so") && !strncmp(rest, ".so", 3))
		rest += 3;
	else if (!strstr(name, ".so"))
		return !*rest;
	return !*rest || (*rest == '.' && !rest[strspn(rest, ".0123456789")]);
}

/* The dynamic linker passes over files for other machines, and linker scripts such as libc.so. */
static int library_open(const char *path)
{
	struct symbols symbols;

	return symbols_open(&symbols, symbols_open_file(path)) ? -ENOENT :
								 symbols_keep_file(&symbols);
}

static int directory_search(const char *directory, const char *name)
{
	DIR *listing = opendir(directory);
	char path[2 * PATH_MAX];
	struct dirent *entry;
	int fd = -ENOENT;

	while (listing && fd < 0 && (entry = readdir(listing))) {
		if (!locate_fits(name, entry->d_name))
			continue;
		snprintf(path, sizeof(path), "%s/%s", directory, entry->d_name);
		fd = library_open(path);
	}
	if (listing)
		closedir(listing);
	return fd;
}

static int directories_search(const char *list, const char *origin, const char *name)
{
	char directory[PATH_MAX];
	int fd = -ENOENT;

	while (list && *list && fd < 0) {
		bool relative = !strncmp(list, ORIGIN, strlen(ORIGIN));
		int length;

		list += relative ? strlen(ORIGIN) : 0;
		length = strcspn(list, ":");
		if (snprintf(directory, sizeof(directory), "%s%.*s", relative ? origin : "", length,
			     list) < (int)sizeof(directory))
			fd = directory_search(directory, name);
		list += length + !!list[length];
	}
	return fd;
}

/* Every version of the cache ends in a table of strings, among which are the paths. */
static int cache_search(const char *name)
{
	FILE *cache = fopen(CACHE, "re");
	char *text = NULL;
	int fd = -ENOENT;
	size_t size = 0;

	while (cache && fd < 0 && getdelim(&text, &size, '\0', cache) > 0)
		if (*text == '/' && locate_fits(name, text))
			fd = library_open(text);
	free(text);
	if (cache)
		fclose(cache);
	return fd;
}

int locate_program(const char *name)
{
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return symbols_open_file(name);
	return program_find(name, path) ? -ENOENT : symbols_open_file(path);
}

/* In the order of ld.so(8), up to its cache. */
static int program_search(const struct symbols *program, const char *name)
{
	const char *run_path = symbols_dynamic(program, DT_RUNPATH, "*");
	char link[32], origin[PATH_MAX] = "";
	int fd = -ENOENT;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", program->fd);
	if (readlink(link, origin, sizeof(origin) - 1) > 0)
		origin[basename(origin) - origin] = '\0';
	if (!run_path)
		fd = directories_search(symbols_dynamic(program, DT_RPATH, "*"), origin, name);
	if (fd < 0)
		fd = directories_search(getenv("LD_LIBRARY_PATH"), origin, name);
	return fd < 0 ? directories_search(run_path, origin, name) : fd;
}

int locate_library(const char *name, const char *command)
{
	struct symbols program;
	int fd;

	if (command && !symbols_open(&program, locate_program(command))) {
		fd = program_search(&program, name);
		symbols_close(&program);
	} else {
		fd = directories_search(getenv("LD_LIBRARY_PATH"), "", name);
	}
	if (fd < 0)
		fd = cache_search(name);
	return fd < 0 ? directories_search(DEFAULT_DIRECTORIES, "", name) : fd;
}

int locate_file(const char *name, const char *command)
{
	int fd;

	if (strchr(name, '/'))
		return symbols_open_file(name);
	if (command && !strcmp(basename(command), name))
		return locate_program(command);
	fd = locate_library(name, command);
	if (fd < 0 && !access(name, F_OK))
		return symbols_open_file(name);
	if (fd < 0)
		fd = directory_search(".", name);
	return fd < 0 ? locate_program(name) : fd;
}

int locate_for_process(const char *name, pid_t pid, const char *command)
{
	char path[PATH_MAX + 32];
	int fd = -ENOENT;

	if (pid && strchr(name, '/')) {
		snprintf(path, sizeof(path), "/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd",
			 name);
		fd = *name == '/' || access(name, F_OK) ? symbols_open_file(path) : -ENOENT;
	}
	return fd == -ENOENT || fd == -EACCES ? locate_file(name, command) : fd;
}
