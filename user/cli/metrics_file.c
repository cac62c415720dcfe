// SPDX-License-Identifier: MIT
/* The caller sets @next and @closing under @lock, which the thread does not hold during I/O. */
#include "cli/metrics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/helper_thread.h"
#include "formats/prometheus.h"

/* node_exporter reads only files that end in .prom, so it ignores the temporary file. */
#define TEMPORARY_SUFFIX ".stagetrace-partial"

struct metrics_file {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	char *next;
	bool closing;
	atomic_int status;

	pthread_t thread;
	const char *path;
	char temporary[PATH_MAX + sizeof(TEMPORARY_SUFFIX)];
};

/* Readable by all, as the umask allows: the collector is another user. */
static int temporary_create(const struct metrics_file *file, struct atomic_file *temporary)
{
	return atomic_file_create_as(temporary, AT_FDCWD, file->temporary, 0644);
}

static int file_write(const struct metrics_file *file, const char *text)
{
	struct atomic_file temporary;
	int fd = temporary_create(file, &temporary), result = 0;

	if (fd < 0)
		return fd;
	if (dprintf(fd, "%s", text) < 0)
		result = -errno;
	if (close(fd) && !result)
		result = -errno;
	result = result ?: atomic_file_publish(&temporary, file->path, true);
	atomic_file_discard(&temporary);
	return result;
}

/* Wait for the next text to write. Returns NULL once the file is closing and none is left. */
static char *file_next(struct metrics_file *file)
{
	char *text;

	pthread_mutex_lock(&file->lock);
	while (!(text = file->next) && !file->closing)
		pthread_cond_wait(&file->changed, &file->lock);
	file->next = NULL;
	pthread_mutex_unlock(&file->lock);
	return text;
}

static void *file_run(void *context)
{
	struct metrics_file *file = context;

	for (char *text; (text = file_next(file)); free(text))
		file->status = file_write(file, text);
	return NULL;
}

static int path_check(const char *path, bool force, struct error *error)
{
	char opening[sizeof(PROMETHEUS_OPENING)] = "";
	struct stat status;
	bool ours;
	int fd;

	if (lstat(path, &status))
		return 0;
	if (!S_ISREG(status.st_mode))
		return error_set(error, -EINVAL, "%s is not a plain file; give --metrics-file one",
				 path);
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ours = read(fd, opening, sizeof(opening) - 1) > 0 && !strcmp(opening, PROMETHEUS_OPENING);
	if (fd >= 0)
		close(fd);
	if (ours || force || !status.st_size)
		return 0;
	return error_set(error, -EEXIST, "%s exists: give --force to replace it", path);
}

static int file_start(struct metrics_file *file)
{
	struct atomic_file trial;
	int fd = temporary_create(file, &trial);

	if (fd < 0)
		return fd;
	close(fd);
	atomic_file_discard(&trial);
	return helper_thread_start(&file->thread, file_run, file);
}

int metrics_file_open(struct metrics_file **opened, const char *path, bool force,
		      struct error *error)
{
	int result = path_check(path, force, error);
	struct metrics_file *file;

	if (result)
		return result;
	file = malloc(sizeof(*file));
	if (!file)
		return error_no_memory(error);
	*file = (struct metrics_file){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER,
				       .path = path };
	snprintf(file->temporary, sizeof(file->temporary), "%s" TEMPORARY_SUFFIX, path);
	result = file_start(file);
	if (result) {
		free(file);
		return error_set(error, result, "cannot write %s: %s", path, strerror(-result));
	}
	*opened = file;
	return 0;
}

void metrics_file_replace(struct metrics_file *file, char *text)
{
	pthread_mutex_lock(&file->lock);
	free(file->next);
	file->next = text;
	pthread_mutex_unlock(&file->lock);
	pthread_cond_signal(&file->changed);
}

int metrics_file_status(struct metrics_file *file, struct error *error)
{
	int status = file->status;

	return status ? error_set(error, status, "cannot write %s: %s", file->path,
				  strerror(-status)) :
			0;
}

int metrics_file_close(struct metrics_file *file, struct error *error)
{
	int result;

	if (!file)
		return 0;
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);
	pthread_join(file->thread, NULL);
	result = metrics_file_status(file, error);
	free(file);
	return result;
}
