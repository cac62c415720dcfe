// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"
#include "store/appender.h"

struct file_depot {
	struct depot base;
	struct appender appender;
	struct parcel *start; /* until it has been written */
};

static int file_begin(struct file_depot *file)
{
	int result = file->start ? appender_write(&file->appender, file->start) : 0;

	if (!result) {
		free(file->start);
		file->start = NULL;
	}
	return result;
}

static int file_put(struct depot *depot, struct parcel *parcel)
{
	struct file_depot *file = container_of(depot, struct file_depot, base);
	int result;

	if (parcel->block.type == BLOCK_START) {
		file->start = parcel;
		result = file_begin(file);
		return file->appender.status && is_lack_of_room(result) ? 0 : result;
	}
	result = file_begin(file) ?: appender_write(&file->appender, parcel);
	return appender_settle(&file->appender, parcel, result);
}

static int file_close(struct depot *depot)
{
	struct file_depot *file = container_of(depot, struct file_depot, base);
	int result = appender_sync(&file->appender);

	if (!result && file->appender.status)
		result = file->appender.status->trouble;
	free(file->start);
	free(file);
	return result;
}

struct depot *file_depot_new(int fd, struct depot_status *status)
{
	struct file_depot *file = malloc(sizeof(*file));
	struct stat kind;

	if (!file)
		return NULL;
	/* A device that is full stays full. */
	if (fstat(fd, &kind) || !S_ISREG(kind.st_mode))
		status = NULL;
	*file = (struct file_depot){ .base = { .put = file_put, .close = file_close },
				     .appender = { .fd = fd, .status = status } };
	return &file->base;
}
