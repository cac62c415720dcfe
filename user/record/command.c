// SPDX-License-Identifier: MIT
#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLUGIN_PATH "/lib/stagetrace/libgststagetrace.so"
#define TRACER "stagetrace"

static int command_fail(const char *name, int code, struct error *error)
{
	const char *advice = "";

	if (code == ENOENT)
		advice = strchr(name, '/') ? "; check the path, and a script's first line" :
					     "; check its spelling and PATH, or give its full path";
	else if (code == EACCES)
		advice = "; it must be a file that you may execute (chmod +x)";
	return error_set(error, -code, "cannot run '%s': %s%s", name,
			 code == ENOENT ? "not found" : strerror(code), advice);
}

/* Gives an errno. */
static int file_check(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : EACCES;
}

static int path_search(const char *name)
{
	const char *next = getenv("PATH") ?: "/bin:/usr/bin";
	int code = ENOENT;

	do {
		int length = strcspn(next, ":"), found;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", length, next, length ? "/" : "", name);
		found = file_check(path);
		if (!found)
			return 0;
		if (found == EACCES && *name && !access(path, F_OK))
			code = EACCES;
		next += length;
	} while (*next++);
	return code;
}

int command_check(const char *name, struct error *error)
{
	int code = strchr(name, '/') ? file_check(name) : path_search(name);

	return code ? command_fail(name, code, error) : 0;
}

bool command_find_plugin(char path[PATH_MAX])
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof(PLUGIN_PATH));

	length = length < 0 ? 0 : length;
	/* From PREFIX/bin/stagetrace to PREFIX. */
	for (int slashes = 0; length && slashes < 2;)
		slashes += path[--length] == '/';
	memcpy(path + length, PLUGIN_PATH, sizeof(PLUGIN_PATH));
	return !access(path, R_OK);
}

static int variable_prepend(const char *name, const char *item, char separator)
{
	const char *old = getenv(name);
	char *value;
	int result;

	if (!old || !*old)
		return setenv(name, item, 1);
	if (asprintf(&value, "%s%c%s", item, separator, old) < 0)
		return -1;
	result = setenv(name, value, 1);
	free(value);
	return result;
}

bool command_lists_tracer(const char *list)
{
	for (; list; list = strchr(list, ';')) {
		list += strspn(list, "; ");
		if (!strncmp(list, TRACER, strlen(TRACER)) && strchr(";( ", list[strlen(TRACER)]))
			return true;
	}
	return false;
}

static int plugin_enable(void)
{
	char directory[PATH_MAX];

	if (!command_find_plugin(directory))
		return 0;
	*strrchr(directory, '/') = '\0';
	/* GStreamer reads the plain variable only if the versioned one is not set. */
	if (getenv("GST_PLUGIN_PATH_1_0") &&
	    variable_prepend("GST_PLUGIN_PATH_1_0", directory, ':'))
		return -1;
	if (variable_prepend("GST_PLUGIN_PATH", directory, ':'))
		return -1;
	if (command_lists_tracer(getenv("GST_TRACERS")))
		return 0;
	return variable_prepend("GST_TRACERS", TRACER, ';');
}

int command_prepare(const char *variable, struct error *error)
{
	const char *equals = strchr(variable, '=');
	char *name = strndup(variable, equals - variable);
	bool failed = !name || setenv(name, equals + 1, 1) || plugin_enable();

	free(name);
	return failed ? error_no_memory(error) : 0;
}

static void terminal_leave(int output)
{
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(output, fd);
}

/* Waits for the end of @report, and tells an errno through it. Otherwise it closes on exec. */
static _Noreturn void child_run(char **argv, const struct inheritance *inheritance, int report)
{
	int code;

	while (read(report, &code, sizeof(code)) < 0 && errno == EINTR)
		;
	if (inheritance->output)
		terminal_leave(inheritance->output);
	setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	setrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	sigaction(SIGCHLD, &inheritance->child_action, NULL);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
	execvp(argv[0], argv);
	code = errno;
	_exit(write(report, &code, sizeof(code)) == sizeof(code) ? 127 : 126);
}

int command_launch(char **argv, const struct inheritance *inheritance, struct launch_hook hook,
		   struct error *error)
{
	int report[2], code = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report))
		return command_fail(argv[0], errno, error);
	pid = fork();
	if (!pid) {
		close(report[0]);
		child_run(argv, inheritance, report[1]);
	}
	if (pid < 0)
		code = errno;
	else
		hook.call(hook.context, pid);
	close(report[1]);
	shutdown(report[0], SHUT_WR);
	if (pid > 0 && read(report[0], &code, sizeof(code)) > 0)
		waitpid(pid, NULL, 0);
	close(report[0]);
	return code ? command_fail(argv[0], code, error) : pid;
}
