/* SPDX-License-Identifier: MIT */
/* A file or a pipe to read from the start, even after a look at its first bytes. */
#ifndef BASE_INPUT_FILE_H
#define BASE_INPUT_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* If the file can seek, a copy of this struct reads independently of the original. */
struct input_file {
	int fd;
	bool seekable;
	off_t origin; /* where the contents start in the file */
	uint64_t size; /* of the contents when they were opened, or zero if unknown */
	uint64_t offset; /* of the next byte to read; only a seekable one's may be set */
	uint8_t head[16];
	size_t head_size;
};

/* Read the head. @fd stays the caller's. Gives 0 or a negative errno. */
int input_file_open(struct input_file *input, int fd);

/* Gives the number of bytes, 0 at the end, or a negative errno. */
ssize_t input_file_read(struct input_file *input, void *buffer, size_t size);

/* Copy a pipe into a temporary file and read that instead. Gives its descriptor, or an errno. */
int input_file_keep(struct input_file *input);

#endif
