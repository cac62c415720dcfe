// SPDX-License-Identifier: MIT
#include "store/dump_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/pin.h"
#include "base/util.h"
#include "store/block.h"

#define PARTIAL_NAME ".stagetrace-partial"
#define DIGITS "0123456789"
/* More than a file adds to the size of its directory. */
#define ENTRY_SIZE 128

/* Whole units, so that the limit holds for du as it does for ls. */
static int64_t directory_charge(const struct dump_directory *directory, int64_t size)
{
	return roundup(size, directory->unit) + ENTRY_SIZE;
}

/* The number in a name of the given kind, or zero. */
static uint64_t name_number(const char *name, bool flight)
{
	const char *prefix = flight ? "flight-" : "slice-", *number;
	size_t digits;

	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return 0;
	number = name + strlen(prefix);
	digits = strspn(number, DIGITS);
	if (digits < 8 || digits > 15)
		return 0;
	name = number + digits;
	for (const char *shape = flight ? "-########-######.stg" : ".stg"; *shape || *name;
	     shape++, name++)
		if (*shape == '#' ? !*name || !strchr(DIGITS, *name) : *shape != *name)
			return 0;
	return strtoull(number, NULL, 10);
}

/* Its size if it is a dump, or is empty as a power cut leaves one; otherwise -ENOENT, or a failure.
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

static int directory_add(struct dump_directory *directory, const char *name, uint64_t number,
			 int64_t size)
{
	struct dump_file *file;

	if (array_reserve(directory->files, directory->capacity, directory->count + 1))
		return -ENOMEM;
	file = &directory->files[directory->count++];
	*file = (struct dump_file){ .number = number, .size = size };
	snprintf(file->name, sizeof(file->name), "%.47s", name);
	directory->used += directory_charge(directory, size);
	return 0;
}

static int by_number(const void *left, const void *right)
{
	const struct dump_file *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

/* Fails with -EMEDIUMTYPE if it finds dumps of the other kind. */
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
	while (!result && (entry = readdir(listing))) {
		uint64_t number = name_number(entry->d_name, directory->flight);
		int64_t size;

		if (!number && !name_number(entry->d_name, !directory->flight))
			continue;
		directory->last_number = MAX(directory->last_number, number);
		size = dump_size(directory->fd, entry->d_name);
		if (size >= 0)
			result = number ? directory_add(directory, entry->d_name, number, size) :
					  -EMEDIUMTYPE;
		else if (size != -ENOENT)
			result = (int)size;
	}
	closedir(listing);
	if (directory->count)
		qsort(directory->files, directory->count, sizeof(*directory->files), by_number);
	return result;
}

/* Delete the oldest files, but not the last @kept, until @charge more fits. */
static int directory_make_room(struct dump_directory *directory, int64_t charge, size_t kept)
{
	size_t gone = 0;
	int result = 0;

	while (!result && directory->used + charge > directory->limit) {
		if (gone + kept == directory->count)
			result = -ENOSPC;
		else if (unlinkat(directory->fd, directory->files[gone].name, 0) && errno != ENOENT)
			result = -errno;
		else
			directory->used -=
				directory_charge(directory, directory->files[gone++].size);
	}
	directory->count -= gone;
	if (gone)
		memmove(directory->files, directory->files + gone,
			directory->count * sizeof(*directory->files));
	return result;
}

/* Another user's link could lead a root recorder anywhere. */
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
	struct stat status;
	int result, fd;

	if (flock(directory->fd, LOCK_EX | LOCK_NB) || fstat(directory->fd, &status))
		return -errno;
	directory->unit = MIN(MAX((int64_t)status.st_blksize, 4096), directory->limit / 32);
	directory->used = directory->unit; /* the directory itself */
	result = directory_scan(directory);
	if (result)
		return result;
	/* A flight recorder must not learn only at the first trigger that it cannot write. */
	fd = dump_directory_create(directory, 0);
	if (fd < 0)
		return fd == -ENOSPC || fd == -EDQUOT ? 0 : fd;
	close(fd);
	dump_directory_discard(directory);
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

int dump_directory_open(struct dump_directory *directory, const char *path, int64_t limit,
			bool flight, struct error *error)
{
	int result;

	*directory =
		(struct dump_directory){ .fd = path_open(path), .flight = flight, .limit = limit };
	result = directory->fd < 0 ? directory->fd : directory_prepare(directory);
	if (result)
		return error_set(error, result, "cannot record into %s: %s", path,
				 failure_text(result, flight));
	return 0;
}

void dump_directory_close(struct dump_directory *directory)
{
	if (directory->fd >= 0)
		close(directory->fd);
	free(directory->files);
}

int dump_directory_create(struct dump_directory *directory, size_t size)
{
	int result = directory_make_room(directory, directory_charge(directory, (int64_t)size), 0);

	if (result)
		return result;
	return atomic_file_create_as(&directory->partial, directory->fd, PARTIAL_NAME, 0600);
}

int dump_directory_publish(struct dump_directory *directory, size_t size)
{
	char name[sizeof(directory->files->name)], date[20] = "";
	time_t now = time(NULL);
	struct stat taken;
	struct tm utc;

	if (directory->flight)
		strftime(date, sizeof(date), "-%Y%m%d-%H%M%S", gmtime_r(&now, &utc));
	do
		snprintf(name, sizeof(name), "%s-%08" PRIu64 "%.16s.stg",
			 directory->flight ? "flight" : "slice", ++directory->last_number, date);
	while (!fstatat(directory->fd, name, &taken, AT_SYMLINK_NOFOLLOW));
	return atomic_file_publish(&directory->partial, name, true) ?:
		       directory_add(directory, name, directory->last_number, (int64_t)size);
}

void dump_directory_discard(struct dump_directory *directory)
{
	atomic_file_discard(&directory->partial);
}

static int64_t growth_charge(const struct dump_directory *directory, size_t size)
{
	int64_t before = directory->files[directory->count - 1].size;

	return directory_charge(directory, before + (int64_t)size) -
	       directory_charge(directory, before);
}

int dump_directory_reserve(struct dump_directory *directory, size_t size)
{
	int64_t grown = directory->files[directory->count - 1].size + (int64_t)size;

	if (directory->unit + directory_charge(directory, grown) > directory->limit)
		return -ENOSPC;
	return directory_make_room(directory, growth_charge(directory, size), 1);
}

void dump_directory_grow(struct dump_directory *directory, size_t size)
{
	directory->used += growth_charge(directory, size);
	directory->files[directory->count - 1].size += (int64_t)size;
}
