// SPDX-License-Identifier: MIT
#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/program.h"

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

int command_check(const char *name, struct error *error)
{
	char path[PATH_MAX];
	int result = program_find(name, path);

	return result ? command_fail(name, -result, error) : 0;
}

int command_exec(char **argv, struct error *error)
{
	execvp(argv[0], argv);
	return command_fail(argv[0], errno, error);
}

static void terminal_leave(int output)
{
	if (isatty(STDIN_FILENO))
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(output, fd);
}

/*
 * The child's side of a launch. It waits for end of file on the socket @report, and then calls
 * exec. If that fails, it writes the errno to the socket. Otherwise the exec closes the socket.
 */
static _Noreturn void child_run(char **argv, const struct inheritance *inheritance, int report)
{
	int code;

	/*
	 * Tell the parent that it may start watching us. Anything that the fork handlers have
	 * mapped before this point does not belong to the command.
	 */
	if (write(report, "", 1) != 1)
		_exit(126);
	while (read(report, &code, sizeof(code)) < 0 && errno == EINTR)
		;
	if (inheritance->output)
		terminal_leave(inheritance->output);
	setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	setrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	setpriority(PRIO_PROCESS, 0, inheritance->niceness);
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
	close(report[1]);
	while (read(report[0], &(char){ 0 }, 1) < 0 && errno == EINTR)
		;
	if (pid > 0)
		hook.call(hook.context, pid);
	shutdown(report[0], SHUT_WR);
	if (pid > 0 && read(report[0], &code, sizeof(code)) > 0)
		waitpid(pid, NULL, 0);
	close(report[0]);
	return code ? command_fail(argv[0], code, error) : pid;
}
