/* SPDX-License-Identifier: MIT */
/* The bytes of a file, inflated if it is gzipped. */
#ifndef FORMATS_IMPORT_GZIP_READER_H
#define FORMATS_IMPORT_GZIP_READER_H

#include "base/input_file.h"

struct gzip_reader;

/* NULL when out of memory. */
struct gzip_reader *gzip_reader_new(const struct input_file *input);
void gzip_reader_free(struct gzip_reader *reader);

/* Fills @buffer unless the file ends. Gives the size, -EBADMSG for bad gzip, or another errno. */
ssize_t gzip_reader_read(struct gzip_reader *reader, uint8_t *buffer, size_t size);

/* After the last read: whether the file ended in the middle of a gzip stream. */
bool gzip_reader_is_cut(const struct gzip_reader *reader);

/* How much of the file has been read, from 0 to 1, or -1 if its size is unknown. */
double gzip_reader_share(const struct gzip_reader *reader);

#endif
