// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"
#include "store/appender.h"

struct file_sink {
	struct block_sink base;
	struct appender appender;
	struct packed_block *start; /* until it has been written */
};

static int file_begin(struct file_sink *file)
{
	int result = file->start ? appender_write(&file->appender, file->start) : 0;

	if (!result) {
		free(file->start);
		file->start = NULL;
	}
	return result;
}

static int file_put(struct block_sink *sink, struct packed_block *packed)
{
	struct file_sink *file = container_of(sink, struct file_sink, base);
	int result;

	if (packed->block.type == BLOCK_START) {
		file->start = packed;
		result = file_begin(file);
		return file->appender.status && is_lack_of_room(result) ? 0 : result;
	}
	result = file_begin(file) ?: appender_write(&file->appender, packed);
	return appender_settle(&file->appender, packed, result);
}

static int file_close(struct block_sink *sink)
{
	struct file_sink *file = container_of(sink, struct file_sink, base);
	int result = appender_sync(&file->appender);

	if (!result && file->appender.status)
		result = file->appender.status->trouble;
	free(file->start);
	free(file);
	return result;
}

struct block_sink *file_sink_new(int fd, struct sink_status *status)
{
	struct file_sink *file = malloc(sizeof(*file));
	struct stat kind;

	if (!file)
		return NULL;
	/*
	 * Only a regular file may get room again. On anything else, lack of room ends the
	 * recording.
	 */
	if (fstat(fd, &kind) || !S_ISREG(kind.st_mode))
		status = NULL;
	*file = (struct file_sink){ .base = { .put = file_put, .close = file_close },
				    .appender = { .fd = fd, .status = status } };
	return &file->base;
}
