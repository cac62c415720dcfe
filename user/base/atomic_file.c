// SPDX-License-Identifier: MIT
#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The temporary name is kept only for a file that is ours to delete. */
static int file_opened(struct atomic_file *file, int fd)
{
	if (fd >= 0)
		return fd;
	*file->temporary = '\0';
	return -errno;
}

int atomic_file_create(struct atomic_file *file, const char *path)
{
	const char *slash = strrchr(path, '/');

	file->directory = AT_FDCWD;
	errno = ENAMETOOLONG;
	if (snprintf(file->temporary, PATH_MAX, "%.*s.stagetrace-XXXXXX",
		     slash ? (int)(slash + 1 - path) : 0, path) >= PATH_MAX)
		return file_opened(file, -1);
	return file_opened(file, mkostemp(file->temporary, O_CLOEXEC));
}

int atomic_file_create_as(struct atomic_file *file, int directory, const char *temporary,
			  mode_t mode)
{
	file->directory = directory;
	errno = ENAMETOOLONG;
	if (snprintf(file->temporary, PATH_MAX, "%s", temporary) >= PATH_MAX)
		return file_opened(file, -1);
	unlinkat(directory, temporary, 0);
	return file_opened(
		file, openat(directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
}

int atomic_file_publish(struct atomic_file *file, const char *path, bool replace)
{
	const int at = file->directory;

	/*
	 * linkat() fails if the name is taken, which rename() does not. FAT has no hard links, so
	 * there we rename and rely on the caller's check.
	 */
	if (!replace && !linkat(at, file->temporary, at, path, 0)) {
		atomic_file_discard(file);
		return 0;
	}
	if ((!replace && errno == EEXIST) || renameat(at, file->temporary, at, path))
		return -errno;
	*file->temporary = '\0';
	return 0;
}

void atomic_file_discard(struct atomic_file *file)
{
	if (*file->temporary)
		unlinkat(file->directory, file->temporary, 0);
	*file->temporary = '\0';
}
