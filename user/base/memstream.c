// SPDX-License-Identifier: MIT
#include "base/memstream.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct memstream {
	char **text;
	size_t *size;
	char *data; /* zeroes from @length on */
	size_t length, capacity;
	bool failed;
};

static ssize_t memstream_write(void *cookie, const char *data, size_t size)
{
	struct memstream *stream = cookie;

	if (stream->failed ||
	    array_reserve(stream->data, stream->capacity, stream->length + size + 1)) {
		stream->failed = true;
		errno = ENOMEM;
		return 0;
	}
	memcpy(stream->data + stream->length, data, size);
	stream->length += size;
	return (ssize_t)size;
}

/* Only for ftell(). */
static int memstream_seek(void *cookie, off_t *offset, int whence)
{
	if (*offset || whence == SEEK_SET) {
		errno = ESPIPE;
		return -1;
	}
	*offset = (off_t)((struct memstream *)cookie)->length;
	return 0;
}

static int memstream_close(void *cookie)
{
	struct memstream *stream = cookie;
	bool failed;

	/* An empty text needs its terminator too. */
	memstream_write(stream, "", 0);
	failed = stream->failed;
	if (failed)
		free(stream->data);
	*stream->text = failed ? NULL : stream->data;
	*stream->size = failed ? 0 : stream->length;
	free(stream);
	return failed ? EOF : 0;
}

FILE *memstream_open(char **text, size_t *size)
{
	const cookie_io_functions_t functions = { .write = memstream_write,
						  .seek = memstream_seek,
						  .close = memstream_close };
	struct memstream *stream = calloc(1, sizeof(*stream));
	FILE *file = stream ? fopencookie(stream, "w", functions) : NULL;

	if (!file) {
		free(stream);
		return NULL;
	}
	stream->text = text;
	stream->size = size;
	return file;
}
