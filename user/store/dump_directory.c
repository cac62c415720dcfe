// SPDX-License-Identifier: MIT
/*
 * @lock protects the directory's counts and all of its series, and is held while files are deleted.
 */
#include "store/dump_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/atomic_file.h"
#include "base/pin.h"
#include "base/util.h"
#include "model/clock.h"
#include "store/block.h"
#include "store/dump_name.h"

#define PARTIAL_NAME ".stagetrace-partial"
/* More than a file adds to the size of its directory. */
#define ENTRY_SIZE 128
/*
 * Deleting a file frees nothing while a reader or a snapshot holds it, or while root has eaten into
 * the disk's reserve. After a deletion that freed nothing, wait this long before the next.
 * Otherwise all the old dumps would be deleted at once, to no use.
 */
#define FUTILE_DELETION_PERIOD (10 * NS_PER_S)

struct dump_file {
	char name[DUMP_NAME_SIZE];
	uint64_t number;
	int64_t charge;
};

struct dump_series {
	struct dump_series *next;
	struct dump_directory *directory;
	struct dump_name latest;
	struct dump_file *files; /* those that are finished, oldest first */
	size_t count, capacity;
	int64_t used;

	struct dump_file current; /* it has a name once it is published */
	int64_t current_size;
	struct atomic_file partial;
};

struct dump_directory {
	pthread_mutex_t lock;
	int fd; /* holds the lock against other recorders */
	bool flight;
	int64_t limit, used;
	int64_t unit; /* in which the file system gives out space */
	struct dump_series *series;
	int64_t may_free_disk_at;
};

/*
 * What a file of @size counts against the limit. It is rounded up to whole units, so that the limit
 * holds for du as it does for ls.
 */
static int64_t charge_for(const struct dump_directory *directory, int64_t size)
{
	return roundup(size, directory->unit) + ENTRY_SIZE;
}

static void series_charge(struct dump_series *series, int64_t charge)
{
	series->used += charge;
	series->directory->used += charge;
}

static struct dump_series *series_get(struct dump_directory *directory, const char *user)
{
	struct dump_series *series = directory->series;

	while (series && strcmp(series->latest.user, user) != 0)
		series = series->next;
	if (series || !(series = calloc(1, sizeof(*series))))
		return series;
	series->next = directory->series;
	series->directory = directory;
	series->latest.flight = directory->flight;
	snprintf(series->latest.user, sizeof(series->latest.user), "%s", user);
	return directory->series = series;
}

struct dump_series *dump_directory_series(struct dump_directory *directory, const char *user)
{
	struct dump_series *series;

	pthread_mutex_lock(&directory->lock);
	series = series_get(directory, user);
	pthread_mutex_unlock(&directory->lock);
	return series;
}

/*
 * The size of the file @name if it is a dump, or is empty, as a dump may be after a power cut.
 * Gives -ENOENT for any other file, and another negative errno for a failure.
 */
static int64_t dump_size(int directory, const char *name)
{
	uint8_t header[DUMP_HEADER_SIZE];
	struct stat status;
	bool is_dump;
	int fd;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return -ENOENT;
	fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	/* One that an earlier run made as another user cannot be read, but takes room. */
	if (fd < 0)
		return errno == EACCES ? status.st_size : -errno;
	is_dump = read(fd, header, sizeof(header)) == sizeof(header) && dump_header_unpack(header);
	close(fd);
	return is_dump || !status.st_size ? status.st_size : -ENOENT;
}

/* Fails with -EMEDIUMTYPE for a dump of the other kind. */
static int directory_take(struct dump_directory *directory, const char *entry)
{
	struct dump_series *series;
	struct dump_file *file;
	struct dump_name name;
	int64_t size;

	if (!dump_name_parse(&name, entry))
		return 0;
	size = dump_size(directory->fd, entry);
	if (size < 0 && size != -ENOENT)
		return (int)size;
	if (name.flight != directory->flight)
		return size < 0 ? 0 : -EMEDIUMTYPE;
	series = series_get(directory, name.user);
	if (!series || array_reserve(series->files, series->capacity, series->count + 1))
		return -ENOMEM;
	series->latest.number = MAX(series->latest.number, name.number);
	if (size < 0)
		return 0;
	file = &series->files[series->count++];
	*file = (struct dump_file){ .number = name.number, .charge = charge_for(directory, size) };
	snprintf(file->name, sizeof(file->name), "%.*s", DUMP_NAME_SIZE - 1, entry);
	series_charge(series, file->charge);
	return 0;
}

static int by_number(const void *left, const void *right)
{
	const struct dump_file *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

static int directory_scan(struct dump_directory *directory)
{
	int fd = fcntl(directory->fd, F_DUPFD_CLOEXEC, 0);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int result = 0;

	if (!listing) {
		result = -errno;
		if (fd >= 0)
			close(fd);
		return result;
	}
	while (!result && (entry = readdir(listing)))
		result = directory_take(directory, entry->d_name);
	closedir(listing);
	for (struct dump_series *series = directory->series; series; series = series->next)
		if (series->count)
			qsort(series->files, series->count, sizeof(*series->files), by_number);
	return result;
}

/* Delete the oldest file of the largest series, unless that is smaller than @series. */
static int series_delete_one(struct dump_series *series)
{
	struct dump_series *largest = series->count ? series : NULL;

	for (struct dump_series *other = series->directory->series; other; other = other->next)
		if (other->count && other->used > (largest ?: series)->used)
			largest = other;
	if (!largest)
		return -ENOSPC;
	if (unlinkat(series->directory->fd, largest->files->name, 0) && errno != ENOENT)
		return -errno;
	series_charge(largest, -largest->files->charge);
	memmove(largest->files, largest->files + 1, --largest->count * sizeof(*largest->files));
	return 0;
}

/* How many series share the limit: this one, and the others that have files. */
static int series_sharers(const struct dump_series *series)
{
	int count = 1;

	for (struct dump_series *other = series->directory->series; other; other = other->next)
		count += other != series && other->used;
	return count;
}

static void series_set_charge(struct dump_series *series, int64_t charge)
{
	series_charge(series, charge - series->current.charge);
	series->current.charge = charge;
}

int dump_series_reserve(struct dump_series *series, size_t size)
{
	struct dump_directory *directory = series->directory;
	int64_t charge = charge_for(directory, series->current_size + (int64_t)size);
	int result = 0;

	pthread_mutex_lock(&directory->lock);
	/* A file that is still open cannot be deleted, so it must leave room for the others. */
	if (charge > series->current.charge &&
	    charge > (directory->limit - directory->unit) / series_sharers(series))
		result = -ENOSPC;
	while (!result && directory->used - series->current.charge + charge > directory->limit)
		result = series_delete_one(series);
	if (!result)
		series_set_charge(series, charge);
	pthread_mutex_unlock(&directory->lock);
	return result;
}

void dump_series_grow(struct dump_series *series, size_t size)
{
	series->current_size += (int64_t)size;
	pthread_mutex_lock(&series->directory->lock);
	series_set_charge(series, charge_for(series->directory, series->current_size));
	pthread_mutex_unlock(&series->directory->lock);
}

/* The file's entry in the list is reserved here, so that dump_series_finish() cannot fail. */
int dump_series_create(struct dump_series *series, size_t size)
{
	char partial[sizeof(PARTIAL_NAME) + TRACE_USER_SIZE];
	const char *user = series->latest.user;
	int result;

	pthread_mutex_lock(&series->directory->lock);
	result = array_reserve(series->files, series->capacity, series->count + 1) ? -ENOMEM : 0;
	pthread_mutex_unlock(&series->directory->lock);
	result = result ?: dump_series_reserve(series, size);
	if (result)
		return result;
	series->current_size = (int64_t)size;
	snprintf(partial, sizeof(partial), PARTIAL_NAME "%s%s", *user ? "@" : "", user);
	return atomic_file_create_as(&series->partial, series->directory->fd, partial, 0600);
}

int dump_series_publish(struct dump_series *series)
{
	char name[DUMP_NAME_SIZE];
	struct stat taken;
	int result;

	do {
		series->latest.number++;
		dump_name_print(name, &series->latest);
	} while (!fstatat(series->directory->fd, name, &taken, AT_SYMLINK_NOFOLLOW));
	result = atomic_file_publish(&series->partial, name, true);
	/*
	 * After a failure the number is used again, since a reader takes a skipped number for a
	 * deleted dump.
	 */
	series->latest.number -= !!result;
	if (!result)
		memcpy(series->current.name, name, sizeof(name));
	return result;
}

void dump_series_finish(struct dump_series *series)
{
	atomic_file_discard(&series->partial);
	pthread_mutex_lock(&series->directory->lock);
	if (*series->current.name)
		series->files[series->count++] = series->current;
	else
		series_set_charge(series, 0);
	series->current = (struct dump_file){ 0 };
	series->current_size = 0;
	pthread_mutex_unlock(&series->directory->lock);
}

bool dump_series_free_disk(struct dump_series *series)
{
	struct dump_directory *directory = series->directory;
	struct statvfs before, after;
	bool deleted;

	pthread_mutex_lock(&directory->lock);
	deleted = clock_now() >= directory->may_free_disk_at && !fstatvfs(directory->fd, &before) &&
		  !series_delete_one(series);
	if (deleted && !fstatvfs(directory->fd, &after) && after.f_bavail <= before.f_bavail &&
	    (before.f_favail || !after.f_favail))
		directory->may_free_disk_at = clock_now() + FUTILE_DELETION_PERIOD;
	pthread_mutex_unlock(&directory->lock);
	return deleted;
}

int64_t dump_series_capacity(struct dump_series *series)
{
	struct dump_directory *directory = series->directory;
	int64_t capacity = directory->limit;
	struct statvfs disk;
	bool is_known = !fstatvfs(directory->fd, &disk) && disk.f_blocks;

	pthread_mutex_lock(&directory->lock);
	if (is_known && disk.f_bavail < (uint64_t)capacity / MAX(disk.f_frsize, 1))
		capacity =
			MIN(capacity, directory->used + (int64_t)(disk.f_bavail * disk.f_frsize));
	capacity /= series_sharers(series);
	pthread_mutex_unlock(&directory->lock);
	return capacity;
}

/*
 * Open the directory, but not through another user's symbolic link, which could make a recorder
 * that runs as root write anywhere.
 */
static int path_open(const char *path)
{
	struct pin pin;
	int result = mkdir(path, 0700) && errno != EEXIST ? -errno : pin_open(&pin, path);

	if (result)
		return result;
	result = pin_reopen(&pin, O_RDONLY | O_DIRECTORY);
	pin_close(&pin);
	return result;
}

static int directory_prepare(struct dump_directory *directory)
{
	struct atomic_file trial;
	struct stat status;
	int result, fd;

	if (flock(directory->fd, LOCK_EX | LOCK_NB) || fstat(directory->fd, &status))
		return -errno;
	directory->unit = MIN(MAX((int64_t)status.st_blksize, 4096), directory->limit / 32);
	directory->used = directory->unit; /* the directory itself */
	result = directory_scan(directory);
	/* An earlier recorder may have had a higher limit. */
	for (struct dump_series *series = directory->series; !result && series;
	     series = series->next)
		while (directory->used > directory->limit && !series_delete_one(series))
			;
	if (result)
		return result;
	/*
	 * Try to create a file now. Otherwise a flight recorder would learn only at its first
	 * trigger that it cannot write.
	 */
	fd = atomic_file_create_as(&trial, directory->fd, PARTIAL_NAME, 0600);
	if (fd < 0)
		return fd == -ENOSPC || fd == -EDQUOT ? 0 : fd;
	close(fd);
	atomic_file_discard(&trial);
	return 0;
}

static const char *failure_text(int code, bool flight)
{
	switch (-code) {
	case EWOULDBLOCK:
		return "another stagetrace is writing there; give each its own directory";
	case ELOOP:
		return "it is a link that another user made; give the directory itself";
	case ENOTDIR:
		return "it is a file; give -o a directory";
	case EMEDIUMTYPE:
		return flight ? "it holds slices; give the flight recorder its own directory" :
				"it holds a flight recorder's dumps; give another directory";
	default:
		return strerror(-code);
	}
}

int dump_directory_open(struct dump_directory **opened, const char *path, int64_t limit,
			bool flight, struct error *error)
{
	struct dump_directory *directory = malloc(sizeof(*directory));
	int result;

	if (!directory)
		return error_no_memory(error);
	*directory = (struct dump_directory){ .lock = PTHREAD_MUTEX_INITIALIZER,
					      .fd = path_open(path),
					      .flight = flight,
					      .limit = limit };
	result = directory->fd < 0 ? directory->fd : directory_prepare(directory);
	if (result) {
		dump_directory_close(directory);
		return error_set(error, result, "cannot record into %s: %s", path,
				 failure_text(result, flight));
	}
	*opened = directory;
	return 0;
}

void dump_directory_close(struct dump_directory *directory)
{
	if (!directory)
		return;
	for (struct dump_series *series; (series = directory->series); free(series)) {
		directory->series = series->next;
		free(series->files);
	}
	if (directory->fd >= 0)
		close(directory->fd);
	free(directory);
}
