// SPDX-License-Identifier: MIT
#include "record/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/program.h"
#include "base/table.h"
#include "base/util.h"
#include "record/preload_check.h"
#include "uapi/preload.h"

#define PLUGIN_PATH "/lib/stagetrace/libgststagetrace.so"
#define PRELOAD_PATH "/lib/stagetrace/libstagetrace-preload.so.0"
/* Not beside the plugin: GStreamer would try to load the extension there. */
#define PYTHON_PATH "/lib/stagetrace-python"
#define TRACER "stagetrace"
/*
 * NVTX sends its ranges to only one tool, which this variable names. So a value that the user has
 * set is kept.
 */
#define NVTX_VARIABLE (sizeof(void *) == 8 ? "NVTX_INJECTION64_PATH" : "NVTX_INJECTION32_PATH")

static bool installed_find(const char *name, char path[PATH_MAX])
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - strlen(name) - 1);

	length = length < 0 ? 0 : length;
	/* From PREFIX/bin/stagetrace to PREFIX. */
	for (int slashes = 0; length && slashes < 2;)
		slashes += path[--length] == '/';
	memcpy(path + length, name, strlen(name) + 1);
	return !access(path, R_OK);
}

bool environment_find_plugin(char path[PATH_MAX])
{
	return installed_find(PLUGIN_PATH, path);
}

bool environment_find_preload(char path[PATH_MAX])
{
	return installed_find(PRELOAD_PATH, path);
}

/* Set @name to the list of @first and @second, either of which may be empty or NULL. */
static int variable_join(const char *name, const char *first, char separator, const char *second)
{
	char *value;
	int result;

	if (!first || !*first || !second || !*second)
		return setenv(name, first && *first ? first : second ?: "", 1);
	if (asprintf(&value, "%s%c%s", first, separator, second) < 0)
		return -1;
	result = setenv(name, value, 1);
	free(value);
	return result;
}

static int variable_prepend(const char *name, const char *item, char separator)
{
	return variable_join(name, item, separator, getenv(name));
}

bool environment_lists_tracer(const char *list)
{
	for (; list; list = strchr(list, ';')) {
		list += strspn(list, "; ");
		if (!strncmp(list, TRACER, strlen(TRACER)) && strchr(";( ", list[strlen(TRACER)]))
			return true;
	}
	return false;
}

int environment_set(const char *variable, struct error *error)
{
	size_t length = strcspn(variable, "=");
	char *name = strndup(variable, length);
	bool failed = !name || setenv(name, variable + length + 1, 1);

	free(name);
	return failed ? error_no_memory(error) : 0;
}

int environment_add_plugin(struct error *error)
{
	char directory[PATH_MAX];

	if (!environment_find_plugin(directory))
		return 0;
	*strrchr(directory, '/') = '\0';
	/* GStreamer reads the plain variable only if the versioned one is not set. */
	if ((getenv("GST_PLUGIN_PATH_1_0") &&
	     variable_prepend("GST_PLUGIN_PATH_1_0", directory, ':')) ||
	    variable_prepend("GST_PLUGIN_PATH", directory, ':') ||
	    (!environment_lists_tracer(getenv("GST_TRACERS")) &&
	     variable_prepend("GST_TRACERS", TRACER, ';')))
		return error_no_memory(error);
	return 0;
}

/* Whoever can write to the directory decides what every child loads. */
static bool directory_is_private(const char *path)
{
	struct stat status;

	return path && *path == '/' && !strpbrk(path, PRELOAD_SEPARATORS) && !stat(path, &status) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/*
 * @path contains a separator, such as a colon, so it cannot go in a list like LD_PRELOAD. Replace
 * it by the path of a symbolic link to it.
 */
static bool hook_link(char path[PATH_MAX], const char *name, const char *suffix)
{
	const char *const directories[] = { getenv("XDG_RUNTIME_DIR"), "/run", getenv("HOME") };
	char link[PATH_MAX], target[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		if (!directory_is_private(directories[i]))
			continue;
		snprintf(link, sizeof(link), "%s/.%s-%" PRIx64 "%s", directories[i], name,
			 hash_text(1, path), suffix);
		if ((symlink(path, link) && errno != EEXIST) ||
		    readlink(link, target, sizeof(target)) != (ssize_t)strlen(path) ||
		    memcmp(target, path, strlen(path)) != 0)
			continue;
		memcpy(path, link, sizeof(link));
		return true;
	}
	return false;
}

/*
 * Our directory comes first in PYTHONPATH, so that Python runs our sitecustomize, which then runs
 * the user's.
 */
int environment_add_python(note_handler *note, struct error *error)
{
	char directory[PATH_MAX];

	if (!installed_find(PYTHON_PATH, directory))
		return 0;
	if (strchr(directory, ':') && !hook_link(directory, "stagetrace-python", "")) {
		note("running without the hooks for Python, as their path has a colon; set XDG_RUNTIME_DIR to a directory of your own for a link to them");
		return 0;
	}
	return variable_prepend("PYTHONPATH", directory, ':') ? error_no_memory(error) : 0;
}

static bool command_is_foreign(const char *command, const struct program_abi *abi)
{
	char path[PATH_MAX];

	return !program_find(command, path) && program_is_foreign(path, abi);
}

/*
 * The user's own libraries stay in front. The path is absolute, which makes the loader of a setuid
 * program pass over it in silence.
 */
int environment_add_preload(const char *command, note_handler *note, struct error *error)
{
	const char *libraries = getenv("LD_PRELOAD");
	struct program_abi abi;
	char path[PATH_MAX];

	if (!environment_find_preload(path) || (libraries && strstr(libraries, PRELOAD_NAME)))
		return 0;
	if (strpbrk(path, PRELOAD_SEPARATORS) && !hook_link(path, PRELOAD_NAME, ".so")) {
		note("running without the preloaded library, as its path has a space or a colon; set XDG_RUNTIME_DIR to a directory of your own for a link to it");
		return 0;
	}
	if (!preload_check(path, &abi)) {
		note("running without the preloaded library, which " PRELOAD_NEEDS);
		return 0;
	}
	if (command_is_foreign(command, &abi))
		return 0;
	/* qemu-user would hand the variable to a program of another architecture. */
	if ((!libraries && setenv("QEMU_UNSET_ENV", "LD_PRELOAD", 0)) ||
	    variable_join("LD_PRELOAD", libraries, ':', path) || setenv(NVTX_VARIABLE, path, 0) ||
	    variable_prepend("ASAN_OPTIONS", PRELOAD_ASAN_OPTION, ':'))
		return error_no_memory(error);
	return 0;
}
