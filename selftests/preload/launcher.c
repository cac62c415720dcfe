// SPDX-License-Identifier: MIT
/* launcher HOW PROGRAM ARGUMENT: start PROGRAM through the C library's function HOW. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int wait_for(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

static void replace(const char *how, char **argv)
{
	if (!strcmp(how, "execv"))
		execv(argv[0], argv);
	if (!strcmp(how, "execve"))
		execve(argv[0], argv, environ);
	if (!strcmp(how, "execvp"))
		execvp(argv[0], argv);
	if (!strcmp(how, "execvpe"))
		execvpe(argv[0], argv, environ);
	if (!strcmp(how, "execl"))
		execl(argv[0], argv[0], argv[1], NULL);
	if (!strcmp(how, "execlp"))
		execlp(argv[0], argv[0], argv[1], NULL);
	if (!strcmp(how, "execle"))
		execle(argv[0], argv[0], argv[1], NULL, environ);
	if (!strcmp(how, "fexecve"))
		fexecve(open(argv[0], O_RDONLY), argv, environ);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	char line[4096];
	pid_t pid;

	if (argc != 4)
		return 2;
	argv += 2;
	if (!strcmp(how, "posix_spawn"))
		return posix_spawn(&pid, argv[0], NULL, NULL, argv, environ) ?: wait_for(pid);
	if (!strcmp(how, "posix_spawnp"))
		return posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) ?: wait_for(pid);
	if (!strcmp(how, "system")) {
		snprintf(line, sizeof(line), "%s %s", argv[0], argv[1]);
		return system(line) != 0; /* NOLINT(cert-env33-c) */
	}
	if (!strcmp(how, "vfork")) {
		pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		if (!pid) {
			execv(argv[0], argv);
			_exit(1);
		}
		return wait_for(pid);
	}
	replace(how, argv);
	perror(how);
	return 1;
}
