// SPDX-License-Identifier: MIT
/*
 * Children inherit LD_PRELOAD. A child that cannot load this library would print the loader's
 * complaint, or fail to start, so it gets an environment without it.
 *
 * All of this may run in the child of a vfork(), and so uses nothing but the stack.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/program.h"
#include "hooks/preload/hook.h"
#include "uapi/preload.h"

#define PRELOAD "LD_PRELOAD="
#define ASAN "ASAN_OPTIONS="
/* An environment whose copy would take more of the stack than this is passed on as it is. */
#define MAX_COPY_SIZE 32768

/* The arguments of any of the functions, and a way to call it with some environment. */
struct launch {
	const char *file;
	bool searches; /* in PATH */
	char *const *argv;
	int (*call)(const struct launch *launch, char *const *envp);
	int fd;
	pid_t *pid;
	const void *actions, *attributes;
};

static struct program_abi own_abi;
static const char *own_path;

__attribute__((constructor)) static void exec_setup(void)
{
	int saved_errno = errno;
	Dl_info info;

	own_abi = program_own_abi();
	if (dladdr(&own_abi, &info))
		own_path = info.dli_fname;
	errno = saved_errno;
}

static char *const *variable_find(char *const *envp, const char *prefix)
{
	for (; envp && *envp; envp++)
		if (!strncmp(*envp, prefix, strlen(prefix)))
			return envp;
	return NULL;
}

/* Where LD_PRELOAD's @list names this library, or NULL. */
static const char *list_find_own(const char *list)
{
	while (*(list += strspn(list, PRELOAD_SEPARATORS))) {
		size_t length = strcspn(list, PRELOAD_SEPARATORS);

		if (length == strlen(own_path) && !strncmp(list, own_path, length))
			return list;
		list += length;
	}
	return NULL;
}

/* The library may also be out of reach by now, after a chroot() or a change of user. */
static bool launch_can_load(const struct launch *launch)
{
	int saved_errno = errno, state = 0;
	char path[PATH_MAX];
	bool can;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	can = !access(own_path, R_OK);
	if (can && !launch->searches)
		can = !program_is_foreign(launch->file, &own_abi);
	else if (can && !program_find(launch->file, path))
		can = !program_is_foreign(path, &own_abi);
	pthread_setcancelstate(state, NULL);
	errno = saved_errno;
	return can;
}

/* Launch with the variable @head + @tail in place of @old, which may be NULL. */
static int launch_changed(const struct launch *launch, char *const *envp, char *const *old,
			  const char *head, size_t head_length, const char *tail)
{
	size_t count = 0, size = head_length + strlen(tail) + 1;

	while (envp[count])
		count++;
	if (count * sizeof(*envp) + size > MAX_COPY_SIZE)
		return launch->call(launch, envp);

	char *copy[count + 2], variable[size], **next = copy;

	memcpy(mempcpy(variable, head, head_length), tail, size - head_length);
	for (; *envp; envp++)
		if (envp != old)
			*next++ = *envp;
	if (strcmp(variable, PRELOAD) != 0)
		*next++ = variable;
	*next = NULL;
	return launch->call(launch, copy);
}

static int launch_run(const struct launch *launch, char *const *envp)
{
	static const char asan_head[] = ASAN PRELOAD_ASAN_OPTION ":";
	char *const *preload = variable_find(envp, PRELOAD), *const * asan;
	const char *own = preload && own_path ? list_find_own(*preload + strlen(PRELOAD)) : NULL;

	if (!own)
		return launch->call(launch, envp);
	if (!launch_can_load(launch)) {
		bool follows = own > *preload + strlen(PRELOAD);

		return launch_changed(launch, envp, preload, *preload, own - *preload - follows,
				      own + strlen(own_path));
	}
	/* A script may have set the sanitizer's options anew. */
	asan = variable_find(envp, ASAN);
	if (asan && strstr(*asan, PRELOAD_ASAN_OPTION))
		return launch->call(launch, envp);
	return launch_changed(launch, envp, asan, asan_head, strlen(asan_head),
			      asan ? *asan + strlen(ASAN) : "");
}

static int call_execve(const struct launch *launch, char *const *envp);
static int call_execvpe(const struct launch *launch, char *const *envp);
static int call_fexecve(const struct launch *launch, char *const *envp);
static int call_spawn(const struct launch *launch, char *const *envp);

LIBC_HOOK(int, execve, const char *path, char *const *argv, char *const *envp)
{
	return launch_run(&(struct launch){ path, false, argv, .call = call_execve }, envp);
}

LIBC_HOOK(int, execvpe, const char *file, char *const *argv, char *const *envp)
{
	return launch_run(&(struct launch){ file, true, argv, .call = call_execvpe }, envp);
}

/* The C library's execv() and its relatives call execve() internally, past the hook on that. */
HOOK(int, execv, const char *path, char *const *argv)
{
	return hook_execve(path, argv, environ);
}

HOOK(int, execvp, const char *file, char *const *argv)
{
	return hook_execvpe(file, argv, environ);
}

static int launch_list(struct launch launch, const char *first, va_list rest, bool has_envp)
{
	size_t count = 0;
	va_list counted;

	va_copy(counted, rest);
	for (const char *next = first; next; next = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	launch.argv = argv;
	return launch_run(&launch, has_envp ? va_arg(rest, char *const *) : environ);
}

#define LIST_HOOK(name, searches, function, has_envp)                                              \
	HOOK(int, name, const char *file, const char *first, ...)                                  \
	{                                                                                          \
		va_list rest;                                                                      \
		int result;                                                                        \
                                                                                                   \
		va_start(rest, first);                                                             \
		result = launch_list((struct launch){ file, searches, .call = (function) }, first, \
				     rest, has_envp);                                              \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

LIST_HOOK(execl, false, call_execve, false)
LIST_HOOK(execle, false, call_execve, true)
LIST_HOOK(execlp, true, call_execvpe, false)

LIBC_HOOK(int, fexecve, int fd, char *const *argv, char *const *envp)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return launch_run(&(struct launch){ path, false, argv, call_fexecve, .fd = fd }, envp);
}

LIBC_HOOK(int, posix_spawn, pid_t *pid, const char *path, const void *actions,
	  const void *attributes, char *const *argv, char *const *envp)
{
	return launch_run(&(struct launch){ path, false, argv, call_spawn, .pid = pid,
					    .actions = actions, .attributes = attributes },
			  envp);
}

LIBC_HOOK(int, posix_spawnp, pid_t *pid, const char *file, const void *actions,
	  const void *attributes, char *const *argv, char *const *envp)
{
	return launch_run(&(struct launch){ file, true, argv, call_spawn, .pid = pid,
					    .actions = actions, .attributes = attributes },
			  envp);
}

static int call_execve(const struct launch *launch, char *const *envp)
{
	return NEXT(execve)(launch->file, launch->argv, envp);
}

static int call_execvpe(const struct launch *launch, char *const *envp)
{
	return NEXT(execvpe)(launch->file, launch->argv, envp);
}

static int call_fexecve(const struct launch *launch, char *const *envp)
{
	return NEXT(fexecve)(launch->fd, launch->argv, envp);
}

static int call_spawn(const struct launch *launch, char *const *envp)
{
	return (launch->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
		launch->pid, launch->file, launch->actions, launch->attributes, launch->argv, envp);
}
