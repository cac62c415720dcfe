// SPDX-License-Identifier: MIT
/*
 * If stagetrace itself is linked dynamically, it was built together with the library, so programs
 * with the same loader can load that. A static stagetrace comes from a release archive, whose
 * library is built for glibc, and the board may have an older glibc or musl.
 */
#include "record/preload_check.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#ifdef __GLIBC__
#include <gnu/lib-names.h>

/*
 * Ask the loader to list the library's dependencies, as ldd does. It prints a complaint about a
 * missing symbol version but still succeeds, so its stderr is checked too.
 */
static bool loader_takes(const char *loader, const char *library)
{
	char *const arguments[] = { (char *)loader, "--list", (char *)library, NULL };
	int complaints = memfd_create("loader", MFD_CLOEXEC), status = -1;
	posix_spawn_file_actions_t actions;
	bool silent;
	pid_t pid;

	if (complaints < 0)
		return false;
	if (!posix_spawn_file_actions_init(&actions)) {
		if (!posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO) &&
		    !posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
						      O_WRONLY, 0) &&
		    !posix_spawn(&pid, loader, &actions, NULL, arguments, (char *const[]){ NULL }))
			waitpid(pid, &status, 0);
		posix_spawn_file_actions_destroy(&actions);
	}
	silent = lseek(complaints, 0, SEEK_END) == 0;
	close(complaints);
	return !status && silent;
}

static bool loader_find(const char *library, struct program_abi *abi)
{
	static const char *const loaders[] = { "/lib64/" LD_SO, "/lib/" LD_SO };
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(loaders); i++) {
		if (stat(loaders[i], &status))
			continue;
		abi->loader_device = status.st_dev;
		abi->loader_inode = status.st_ino;
		return loader_takes(loaders[i], library);
	}
	return false;
}
#else
#define loader_find(library, abi) false
#endif

bool preload_check(const char *library, struct program_abi *abi)
{
	*abi = program_own_abi();
	return abi->loader_inode || loader_find(library, abi);
}
