// SPDX-License-Identifier: MIT
#include "formats/import/gzip_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)

struct gzip_reader {
	struct input_file input;
	bool gzipped;
	bool within; /* a gzip member */
	z_stream zlib;
	uint8_t packed[1 << 16];
};

struct gzip_reader *gzip_reader_new(const struct input_file *input)
{
	struct gzip_reader *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return NULL;
	feed->input = *input;
	feed->gzipped = input->head_size >= 2 && input->head[0] == 0x1f && input->head[1] == 0x8b;
	if (feed->gzipped && inflateInit2(&feed->zlib, GZIP_WINDOW) != Z_OK) {
		free(feed);
		return NULL;
	}
	return feed;
}

void gzip_reader_free(struct gzip_reader *feed)
{
	if (feed && feed->gzipped)
		inflateEnd(&feed->zlib);
	free(feed);
}

static ssize_t gzip_reader_inflate(struct gzip_reader *feed, uint8_t *buffer, size_t size)
{
	z_stream *zlib = &feed->zlib;

	zlib->next_out = buffer;
	zlib->avail_out = size;
	while (zlib->avail_out == size) {
		int result;

		if (!zlib->avail_in) {
			ssize_t got =
				input_file_read(&feed->input, feed->packed, sizeof(feed->packed));

			if (got < 0)
				return got;
			zlib->next_in = feed->packed;
			zlib->avail_in = got;
		}
		feed->within |= zlib->avail_in > 0;
		result = inflate(zlib, Z_NO_FLUSH);
		if (result == Z_BUF_ERROR)
			break;
		if (result == Z_STREAM_END) {
			feed->within = false;
			inflateReset(zlib);
		} else if (result != Z_OK) {
			return result == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
		}
	}
	return size - zlib->avail_out;
}

ssize_t gzip_reader_read(struct gzip_reader *feed, uint8_t *buffer, size_t size)
{
	size_t filled = 0;

	while (filled < size) {
		ssize_t got = feed->gzipped ?
				      gzip_reader_inflate(feed, buffer + filled, size - filled) :
				      input_file_read(&feed->input, buffer + filled, size - filled);

		if (got < 0)
			return got;
		if (!got)
			break;
		filled += got;
	}
	return filled;
}

bool gzip_reader_is_cut(const struct gzip_reader *feed)
{
	return feed->within;
}

double gzip_reader_share(const struct gzip_reader *feed)
{
	return feed->input.size ? (double)feed->input.offset / (double)feed->input.size : -1;
}
