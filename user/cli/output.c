// SPDX-License-Identifier: MIT
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/pin.h"
#include "base/util.h"

#define NOT_SPECIAL INT_MIN

/* The temporary file that a fatal signal must not leave behind. */
static const char *volatile unfinished;

static int fail(const char *path, int code, struct error *error)
{
	if (code == EEXIST)
		return error_set(error, -code, "%s exists: give --force to replace it", path);
	return error_set(error, -code, "cannot write %s: %s", path, strerror(code));
}

/*
 * Open @path if it is a special file that must be written to rather than replaced, such as
 * /dev/null or a named pipe. Returns its descriptor, a negative errno, or NOT_SPECIAL. Another
 * user's link or pipe could lead anywhere, so it gives NOT_SPECIAL too.
 */
static int special_file_open(const char *path)
{
	struct pin pin;
	int found = pin_open(&pin, path), result = NOT_SPECIAL;

	if (found)
		return found == -EMFILE || found == -ENFILE || found == -ENOMEM ? found : result;
	if (pin.ours && !S_ISREG(pin.status.st_mode) && !S_ISBLK(pin.status.st_mode))
		result = pin_reopen(&pin, O_WRONLY | O_NOCTTY);
	pin_close(&pin);
	return result;
}

/*
 * Whether @path is a symbolic link to our standard output, as /dev/stdout is. Such a link must not
 * be replaced, even when standard output is redirected to a regular file.
 */
static bool is_standard_output(const char *path)
{
	struct stat entry, target, standard;

	return !lstat(path, &entry) && S_ISLNK(entry.st_mode) && !stat(path, &target) &&
	       !fstat(STDOUT_FILENO, &standard) && target.st_dev == standard.st_dev &&
	       target.st_ino == standard.st_ino;
}

int output_create(const char *path, bool force, struct error *error)
{
	int fd;

	if (is_standard_output(path))
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if ((fd = special_file_open(path)) != NOT_SPECIAL)
		return fd < 0 ? fail(path, -fd, error) : fd;
	else if (force && unlink(path) && errno != ENOENT)
		fd = -1;
	else
		fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
	return fd < 0 ? fail(path, errno, error) : fd;
}

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_on_signal(const char *temporary)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	unfinished = temporary;
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (signal(fatal[i], remove_and_die) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	/* Past the limit on file sizes, let the write fail instead. */
	signal(SIGXFSZ, SIG_IGN);
}

/* A private file stays private when it is replaced. */
static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	return 0666 & ~mask & (stat(path, &old) ? 0666 : old.st_mode);
}

/* Like fdopen(), but it closes @fd on failure. */
static FILE *stream_open(int fd)
{
	FILE *file = fdopen(fd, "w");

	if (!file)
		close(fd);
	return file;
}

static FILE *open_temporary(struct output *output)
{
	int fd = atomic_file_create(&output->atomic, output->path);

	if (fd < 0)
		return NULL;
	remove_on_signal(output->atomic.temporary);
	fchmod(fd, mode_for(output->path));
	return stream_open(fd);
}

int output_open(struct output *output, const char *path, bool force, struct error *error)
{
	struct stat entry;
	int status, fd;

	*output = (struct output){ .path = path, .force = force };
	if (!path || !strcmp(path, "-") || is_standard_output(path)) {
		output->path = "standard output";
		output->file = stdout;
	} else if ((fd = special_file_open(path)) != NOT_SPECIAL) {
		errno = -fd;
		output->file = fd < 0 ? NULL : stream_open(fd);
	} else if (!force && !lstat(path, &entry)) {
		errno = EEXIST;
	} else {
		output->file = open_temporary(output);
	}
	if (output->file)
		return 0;
	status = fail(path, errno, error);
	output_discard(output);
	return status;
}

int output_commit(struct output *output, struct error *error)
{
	FILE *file = output->file;
	int code = 0;

	output->file = NULL;
	if (fflush(file) || ferror(file))
		code = errno ?: EIO;
	if (file != stdout && fclose(file) && !code)
		code = errno;
	if (!code && *output->atomic.temporary)
		code = -atomic_file_publish(&output->atomic, output->path, output->force);
	output_discard(output);
	return code ? fail(output->path, code, error) : 0;
}

void output_discard(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	output->file = NULL;
	atomic_file_discard(&output->atomic);
	unfinished = NULL;
}
