// SPDX-License-Identifier: MIT
#include "formats/import/gzip_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)

struct gzip_reader {
	struct input_file input;
	bool gzipped;
	bool in_stream; /* a gzip stream has begun, and has not yet ended */
	z_stream zlib;
	uint8_t packed[1 << 16];
};

struct gzip_reader *gzip_reader_new(const struct input_file *input)
{
	struct gzip_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->input = *input;
	reader->gzipped = input->head_size >= 2 && input->head[0] == 0x1f && input->head[1] == 0x8b;
	if (reader->gzipped && inflateInit2(&reader->zlib, GZIP_WINDOW) != Z_OK) {
		free(reader);
		return NULL;
	}
	return reader;
}

void gzip_reader_free(struct gzip_reader *reader)
{
	if (reader && reader->gzipped)
		inflateEnd(&reader->zlib);
	free(reader);
}

static ssize_t gzip_reader_inflate(struct gzip_reader *reader, uint8_t *buffer, size_t size)
{
	z_stream *zlib = &reader->zlib;

	zlib->next_out = buffer;
	zlib->avail_out = size;
	while (zlib->avail_out == size) {
		int result;

		if (!zlib->avail_in) {
			ssize_t got = input_file_read(&reader->input, reader->packed,
						      sizeof(reader->packed));

			if (got < 0)
				return got;
			zlib->next_in = reader->packed;
			zlib->avail_in = got;
		}
		reader->in_stream |= zlib->avail_in > 0;
		result = inflate(zlib, Z_NO_FLUSH);
		if (result == Z_BUF_ERROR)
			break;
		if (result == Z_STREAM_END) {
			reader->in_stream = false;
			inflateReset(zlib);
		} else if (result != Z_OK) {
			return result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
		}
	}
	return size - zlib->avail_out;
}

ssize_t gzip_reader_read(struct gzip_reader *reader, uint8_t *buffer, size_t size)
{
	size_t filled = 0;

	while (filled < size) {
		ssize_t got =
			reader->gzipped ?
				gzip_reader_inflate(reader, buffer + filled, size - filled) :
				input_file_read(&reader->input, buffer + filled, size - filled);

		if (got < 0)
			return got;
		if (!got)
			break;
		filled += got;
	}
	return filled;
}

bool gzip_reader_is_cut(const struct gzip_reader *reader)
{
	return reader->in_stream;
}

double gzip_reader_share(const struct gzip_reader *reader)
{
	return reader->input.size ? (double)reader->input.offset / (double)reader->input.size : -1;
}
